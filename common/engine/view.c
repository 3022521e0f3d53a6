#include "common/engine/view.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/engine/feed.h"
#include "common/engine/sorter.h"
#include "common/rows/unique.h"
#include "common/store/pieces.h"

enum { MOST_ROWS_A_READ = 4096, USUAL_BYTES_A_READ = 1 << 20, MOST_BYTES_A_READ = 32 << 20 };

struct view {
    struct snapshot *snapshot;
    int64_t position; /* In the whole result, of the next row that the source gives. */
    int64_t start, end;

    /* The source is the merged list, the sorter or the feed. */
    struct buffer lines;
    struct span unread_lines;
    struct sorter *sorter;
    struct feed *feed;

    struct shaper *shaper;
    struct unique *unique;
};

int64_t view_most_rows(const struct snapshot *snapshot) {
    if (snapshot->is_merged) return snapshot->result.rows;
    const struct merge_spec *merge = &snapshot->plan->merge;
    return merge->has_limit ? min_of(snapshot->row_count, merge->limit) : snapshot->row_count;
}

/* Where each row keeps its place, the counts tell which answers the range needs. */
static void open_feed(struct view *view) {
    const struct answer_ref *first = view->snapshot->answers;
    size_t count = view->snapshot->answer_count;
    if (!view->unique) {
        for (; view->position + first->row_count <= view->start; first++) view->position += first->row_count;
        count = 0;
        for (int64_t covered = view->position; covered < view->end; count++) covered += first[count].row_count;
    }
    view->feed = feed_open(view->snapshot, view->snapshot->plan->step_count - 1, first, count, view->shaper);
}

static bool open_source(struct view *view, bool in_any_order, struct error *err) {
    const struct merge_spec *merge = &view->snapshot->plan->merge;
    view->shaper = shaper_open(merge, err);
    if (!view->shaper) return false;
    if (merge->unique_count > 0) view->unique = unique_open(merge, view->end);
    if (merge->sort_count > 0 && !in_any_order)
        view->sorter = sorter_open(view->snapshot, view->shaper, view->unique ? INT64_MAX : view->end);
    else
        open_feed(view);
    return true;
}

struct view *view_open(struct snapshot *snapshot, struct row_range range, struct error *err) {
    struct view *view = NEW(struct view);
    int64_t most_rows = view_most_rows(snapshot);
    view->snapshot = snapshot;
    view->start = min_of(range.offset, most_rows);
    view->end = view->start + min_of(range.limit, most_rows - view->start);
    if (snapshot->is_merged || view->start == view->end) {
        view->position = view->start;
    } else if (!open_source(view, range.in_any_order, err)) {
        view_close(view);
        return NULL;
    }
    return view;
}

void view_close(struct view *view) {
    if (!view) return;
    buffer_free(&view->lines);
    sorter_close(view->sorter);
    feed_close(view->feed);
    shaper_close(view->shaper);
    unique_close(view->unique);
    free(view);
}

/* LRANGE counts rows, not bytes. The mean row sets how many to ask for, and the largest keeps the worst case bounded.
 */
static int64_t rows_to_read(const struct view *view) {
    const struct result_size *size = &view->snapshot->result;
    int64_t fitting =
        min_of(USUAL_BYTES_A_READ * size->rows / size->bytes, MOST_BYTES_A_READ / size->largest_row_bytes);
    return min_of(clamp(fitting, 1, MOST_ROWS_A_READ), view->end - view->position);
}

static enum pull next_merged(struct view *view, struct store *store, struct span *row, struct error *err) {
    if (span_split(&view->unread_lines, '\n', row)) return PULL_ROW;
    if (!pieces_read_result(view->snapshot, store, view->position, rows_to_read(view), &view->lines, err))
        return PULL_FAILED;
    view->unread_lines = buffer_span(&view->lines);
    return PULL_BUSY;
}

static enum pull next_of_source(struct view *view, struct store *store, struct span *row, struct error *err) {
    if (view->snapshot->is_merged) return next_merged(view, store, row, err);
    if (view->sorter) return sorter_next(view->sorter, store, row, err);
    enum pull pull = feed_next(view->feed, store, row, err);
    bool is_looked_at = view->unique || view->position >= view->start;
    if (pull == PULL_ROW && is_looked_at) *row = shaper_make_row(view->shaper, *row);
    return pull;
}

enum pull view_next(struct view *view, struct store *store, struct span *row, struct error *err) {
    if (view->position >= view->end) return PULL_END;
    enum pull pull = next_of_source(view, store, row, err);
    if (pull != PULL_ROW) return pull;

    enum uniqueness uniqueness = view->unique ? unique_check(view->unique, *row) : ROW_IS_FIRST;
    if (uniqueness == ROW_IS_PAST_LIMIT) {
        error_set(err, ERROR_INPUT, "`unique` can keep at most %d rows; set a `limit`, or leave it out",
                  UNIQUE_MAX_ROWS);
        return PULL_FAILED;
    }
    return uniqueness == ROW_IS_FIRST && view->position++ >= view->start ? PULL_ROW : PULL_BUSY;
}
