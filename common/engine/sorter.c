#include "common/engine/sorter.h"

#include "common/base/alloc.h"
#include "common/base/bytes.h"
#include "common/engine/feed.h"
#include "common/engine/runs.h"

enum {
    MAX_STORED_RUNS = 512, /* Each costs a piece of memory. Past these, answers are sorted again here. */
    HEADS_AT_ONCE = 64,
    HEAD_BYTES = 32 << 10,
    PILE_BYTES = 8 << 20,
};

/* A merge holds a record of every run, so a huge row waits in the file, and a stub is sorted in its place: a NUL, which
 * starts no JSON, then the row's offset and its length. */
enum { STUB_FIELD_BYTES = 8, STUB_BYTES = 1 + 2 * STUB_FIELD_BYTES };

struct sorter {
    struct snapshot *snapshot;
    struct shaper *shaper;
    int64_t most_rows;
    enum { OPENING_STORED_RUNS, SORTING_THE_REST, MERGING } stage;

    size_t considered; /* How many answers have been sent one way or the other. */
    bool ignores_stored_runs;
    struct answer_ref *rest; /* The answers to sort here. */
    size_t rest_count;
    struct feed *feed;
    struct record_pile pile;
    struct buffer sorted;
    struct spill spill;
    struct runs runs;

    int64_t given;
    int64_t to_skip;
    struct buffer huge_row;
};

struct sorter *sorter_open(struct snapshot *snapshot, struct shaper *shaper, int64_t most_rows) {
    struct sorter *sorter = NEW(struct sorter);
    sorter->snapshot = snapshot;
    sorter->shaper = shaper;
    sorter->most_rows = most_rows;
    sorter->rest = NEW_ARRAY(struct answer_ref, snapshot->answer_count + 1);
    sorter->runs = (struct runs){.snapshot = snapshot, .spill = &sorter->spill};
    return sorter;
}

static void end_sorting(struct sorter *sorter) {
    feed_close(sorter->feed);
    sorter->feed = NULL;
    record_pile_free(&sorter->pile);
    buffer_free(&sorter->sorted);
}

void sorter_close(struct sorter *sorter) {
    if (!sorter) return;
    end_sorting(sorter);
    runs_clear(&sorter->runs);
    spill_close(&sorter->spill);
    buffer_free(&sorter->huge_row);
    free(sorter->rest);
    free(sorter);
}

/* Goes through the answers until it has a round trip's worth of runs. Returns how many. */
static size_t choose_runs(struct sorter *sorter, const struct answer_ref *chosen[HEADS_AT_ONCE]) {
    size_t count = 0;
    while (count < HEADS_AT_ONCE && sorter->considered < sorter->snapshot->answer_count) {
        const struct answer_ref *answer = &sorter->snapshot->answers[sorter->considered++];
        if (answer->has_run && !sorter->ignores_stored_runs && sorter->runs.count + count < MAX_STORED_RUNS)
            chosen[count++] = answer;
        else
            sorter->rest[sorter->rest_count++] = *answer;
    }
    return count;
}

static bool open_some_runs(struct sorter *sorter, struct store *store, struct error *err) {
    const struct answer_ref *chosen[HEADS_AT_ONCE];
    struct piecewise heads[HEADS_AT_ONCE];
    size_t count = choose_runs(sorter, chosen);
    if (count == 0) {
        int last_step = sorter->snapshot->plan->step_count - 1;
        sorter->feed = feed_open(sorter->snapshot, last_step, sorter->rest, sorter->rest_count, sorter->shaper);
        sorter->stage = SORTING_THE_REST;
        return true;
    }
    for (size_t i = 0; i < count; i++) heads[i] = (struct piecewise){.source = FROM_RUN, .index = chosen[i]->index};
    bool has_read = pieces_read(sorter->snapshot, store, heads, count, HEAD_BYTES, err);
    for (size_t i = 0; i < count; i++) {
        if (has_read && !heads[i].is_gone)
            runs_add_stored(&sorter->runs, &heads[i]);
        else
            sorter->rest[sorter->rest_count++] = *chosen[i];
        buffer_free(&heads[i].bytes);
    }
    return has_read;
}

static bool spill_pile(struct sorter *sorter, struct error *err) {
    buffer_truncate(&sorter->sorted, 0);
    record_pile_drain(&sorter->pile, (size_t)sorter->most_rows, &sorter->sorted);
    runs_add_spilled(&sorter->runs, sorter->spill.length, (int64_t)sorter->sorted.length);
    return spill_append(&sorter->spill, buffer_span(&sorter->sorted), err);
}

static bool pile_row(struct sorter *sorter, struct span row, struct error *err) {
    struct record record = shaper_make_record(sorter->shaper, row);
    char stub[STUB_BYTES] = {0};
    /* Rows that all fit in one pile never need the file. */
    bool may_spill = sorter->spill.length > 0 || sorter->pile.bytes.length + record.row.length >= PILE_BYTES;
    if (may_spill && record.row.length > RUN_MAX_RECORD_BYTES) {
        bytes_put(stub + 1, STUB_FIELD_BYTES, (uint64_t)sorter->spill.length);
        bytes_put(stub + 1 + STUB_FIELD_BYTES, STUB_FIELD_BYTES, record.row.length);
        if (!spill_append(&sorter->spill, record.row, err)) return false;
        record.row = (struct span){stub, sizeof stub};
    }
    record_pile_add(&sorter->pile, record);
    return sorter->pile.bytes.length < PILE_BYTES || spill_pile(sorter, err);
}

static bool sort_one_row(struct sorter *sorter, struct store *store, struct error *err) {
    struct span row;
    enum pull pull = feed_next(sorter->feed, store, &row, err);
    if (pull == PULL_ROW) return pile_row(sorter, row, err);
    if (pull == PULL_END) {
        buffer_truncate(&sorter->sorted, 0);
        record_pile_drain(&sorter->pile, (size_t)sorter->most_rows, &sorter->sorted);
        runs_add_whole(&sorter->runs, &sorter->sorted);
        end_sorting(sorter);
        sorter->stage = MERGING;
    }
    return pull != PULL_FAILED;
}

/* Stored runs are deleted when their task ends, which may be in the middle of a slow reader's view. The answers give
 * the same order, so it starts again from those, and passes over the rows already given. */
static void start_again(struct sorter *sorter) {
    runs_clear(&sorter->runs);
    spill_close(&sorter->spill);
    sorter->stage = OPENING_STORED_RUNS;
    sorter->ignores_stored_runs = true;
    sorter->considered = sorter->rest_count = 0;
    sorter->to_skip = sorter->given;
}

static bool replace_stub(struct sorter *sorter, struct span *row, struct error *err) {
    int64_t offset = (int64_t)bytes_get(row->data + 1, STUB_FIELD_BYTES);
    size_t length = bytes_get(row->data + 1 + STUB_FIELD_BYTES, STUB_FIELD_BYTES);
    buffer_truncate(&sorter->huge_row, 0);
    if (!spill_read(&sorter->spill, offset, length, &sorter->huge_row, err)) return false;
    *row = buffer_span(&sorter->huge_row);
    return true;
}

static enum pull merge_one_row(struct sorter *sorter, struct store *store, struct span *row, struct error *err) {
    enum pull pull = runs_next(&sorter->runs, store, row, err);
    if (sorter->runs.has_lost_run) {
        start_again(sorter);
        return PULL_BUSY;
    }
    if (pull != PULL_ROW) return pull;
    if (sorter->to_skip > 0) {
        sorter->to_skip--;
        return PULL_BUSY;
    }
    sorter->given++;
    return row->data[0] != '\0' || replace_stub(sorter, row, err) ? PULL_ROW : PULL_FAILED;
}

enum pull sorter_next(struct sorter *sorter, struct store *store, struct span *row, struct error *err) {
    if (sorter->stage == MERGING) return merge_one_row(sorter, store, row, err);
    bool went_on = (sorter->stage == OPENING_STORED_RUNS ? open_some_runs : sort_one_row)(sorter, store, err);
    return went_on ? PULL_BUSY : PULL_FAILED;
}
