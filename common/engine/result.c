#include "common/engine/result.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/engine/view.h"

enum {
    BATCH_BYTES = 256 << 10,
    BATCH_MS = 100, /* A long survey or sort lets other work onto its thread this often. */
    MOST_ROWS_COUNTED = 100000,
};

struct result_reader {
    struct snapshot snapshot;
    struct row_range range;
    struct output *output;
    struct view *view;
    enum { SURVEYING, BEGINNING, WRITING, FINISHED } stage;
};

/* Only a pass over the rows tells how many `unique` drops. It is made while that is cheap. */
static bool count_rows(struct snapshot *snapshot, struct store *store, int64_t *count, struct error *err) {
    *count = view_most_rows(snapshot);
    if (snapshot->is_merged || snapshot->plan->merge.unique_count == 0 || snapshot->row_count > MOST_ROWS_COUNTED)
        return true;
    struct view *view = view_open(snapshot, (struct row_range){.limit = INT64_MAX, .in_any_order = true}, err);
    enum pull pull = view ? PULL_BUSY : PULL_FAILED;
    struct span row;
    for (*count = 0; pull == PULL_ROW || pull == PULL_BUSY; *count += pull == PULL_ROW)
        pull = view_next(view, store, &row, err);
    view_close(view);
    return pull == PULL_END;
}

/* A retry or expiry explains any data that seemed lost, so it is the cause to give. Returns false. */
static bool explain_failure(const struct snapshot *snapshot, struct store *store, struct error *err) {
    struct error change;
    if (snapshot->has_lost_data && !snapshot_confirm(snapshot, store, &change) && change.kind == ERROR_CONFLICT)
        *err = change;
    return false;
}

static bool start_view(struct result_reader *reader, struct error *err) {
    view_close(reader->view);
    reader->view = view_open(&reader->snapshot, reader->range, err);
    return reader->view != NULL;
}

struct result_reader *result_open(struct store *store, struct span id, struct result_request request,
                                  struct result_summary *summary, struct error *err) {
    struct result_reader *reader = NEW(struct result_reader);
    struct snapshot *snapshot = &reader->snapshot;
    reader->range = (struct row_range){.offset = request.offset, .limit = request.limit};
    reader->output = output_open(request.format, request.terminal_width);
    reader->stage = output_needs_survey(reader->output) ? SURVEYING : BEGINNING;
    if (snapshot_take(snapshot, store, id, err) &&
        (snapshot->is_merged || snapshot_list_answers(snapshot, store, ANSWERS_OF_LAST_STEP, err)) &&
        count_rows(snapshot, store, &summary->row_count, err) && start_view(reader, err)) {
        summary->state = snapshot->state;
        summary->is_partial = !snapshot->is_merged && strcmp(snapshot->state, "ongoing") == 0;
        return reader;
    }
    explain_failure(snapshot, store, err);
    result_close(reader);
    return NULL;
}

void result_close(struct result_reader *reader) {
    if (!reader) return;
    view_close(reader->view);
    output_close(reader->output);
    snapshot_free(&reader->snapshot);
    free(reader);
}

static bool survey_one(struct result_reader *reader, struct store *store, struct error *err) {
    struct span row;
    enum pull pull = view_next(reader->view, store, &row, err);
    if (pull == PULL_ROW) return output_survey(reader->output, row, err);
    if (pull != PULL_END) return pull == PULL_BUSY;
    reader->stage = BEGINNING;
    return start_view(reader, err);
}

/* Nothing is written before the first row is at hand, so a read that fails at once leaves no half of a document. */
static bool write_one(struct result_reader *reader, struct store *store, struct buffer *out, struct error *err) {
    struct span row;
    enum pull pull = view_next(reader->view, store, &row, err);
    if (pull == PULL_BUSY || pull == PULL_FAILED) return pull == PULL_BUSY;
    if (reader->stage == BEGINNING) output_begin(reader->output, out);
    reader->stage = pull == PULL_ROW ? WRITING : FINISHED;
    if (pull == PULL_ROW)
        output_row(reader->output, row, out);
    else
        output_end(reader->output, out);
    return true;
}

bool result_read(struct result_reader *reader, struct store *store, struct buffer *out, bool *finished,
                 struct error *err) {
    size_t start = out->length;
    int64_t until_ms = clock_monotonic_ms() + BATCH_MS;
    bool is_sound = true;
    while (is_sound && reader->stage != FINISHED && out->length - start < BATCH_BYTES &&
           clock_monotonic_ms() < until_ms)
        is_sound = reader->stage == SURVEYING ? survey_one(reader, store, err) : write_one(reader, store, out, err);

    is_sound =
        is_sound ? snapshot_confirm(&reader->snapshot, store, err) : explain_failure(&reader->snapshot, store, err);
    if (!is_sound) buffer_truncate(out, start);
    *finished = is_sound && reader->stage == FINISHED;
    return is_sound;
}
