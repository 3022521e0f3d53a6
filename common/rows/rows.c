#include "common/rows/rows.h"

#include "common/rows/extract.h"
#include "common/rows/record.h"
#include "common/rows/shaper.h"

enum {
    RUN_MIN_ANSWER_BYTES = 32 << 10, /* Readers fetch smaller answers whole, as quickly as they would a run's head. */
    RUN_MAX_BYTES = 32 << 20,        /* Building one takes twice its size. */
};

bool rows_wants_run(const struct rows_origin *origin, size_t answer_length) {
    const struct plan *plan = origin->plan;
    return plan->merge.sort_count > 0 && origin->step == plan->step_count - 1 &&
           answer_length >= RUN_MIN_ANSWER_BYTES && answer_length <= RUN_MAX_BYTES;
}

/* Counts the rows that are left, and closes the walk. */
static bool count_rest(struct row_walk *walk, uint32_t *row_count, struct failure *failure) {
    for (struct span row; row_walk_next(walk, &row);) continue;
    *row_count = walk->count;
    row_walk_close(walk);
    if (!walk->lacks_path) return true;
    const char *path = walk->step->rows.text, *others = walk->step->other_rows_count ? ", nor at the others" : "";
    if (walk->pages_read > 1)
        return failure_set(failure, FAILURE_BAD_ANSWER, "page %u has nothing at the rows path \"%s\"%s",
                           walk->pages_read, path, others);
    return failure_set(failure, FAILURE_BAD_ANSWER, "the answer has nothing at the rows path \"%s\"%s", path, others);
}

/* Stops early, and leaves `run` empty, once a record or the whole is too large. */
static void build_run(const struct rows_origin *origin, struct row_walk *walk, struct buffer *run) {
    struct error ignored; /* A reader meets the same cause, and reports it. */
    struct shaper *shaper = shaper_open(&origin->plan->merge, &ignored);
    if (!shaper) return;
    shaper_start_answer(shaper, span_of(origin->endpoint), origin->index);

    struct record_pile pile = {0};
    bool fits = true;
    for (struct span row; fits && row_walk_next(walk, &row);) {
        struct record record = shaper_make_record(shaper, row);
        fits = record_size(record) <= RUN_MAX_RECORD_BYTES && record_pile_weight(&pile) <= RUN_MAX_BYTES;
        if (fits) record_pile_add(&pile, record);
    }
    if (fits && !walk->lacks_path) record_pile_drain(&pile, SIZE_MAX, run);
    record_pile_free(&pile);
    shaper_close(shaper);
}

bool rows_digest(const struct rows_origin *origin, struct span answer, uint32_t *row_count, struct buffer *run,
                 struct failure *failure) {
    struct row_walk walk = row_walk_answer(&origin->plan->steps[origin->step], answer);
    if (rows_wants_run(origin, answer.length)) build_run(origin, &walk, run);
    return count_rest(&walk, row_count, failure);
}

bool rows_are_elements(const struct rows_origin *origin, struct span answer) {
    const struct step *step = &origin->plan->steps[origin->step];
    return step->rows.length == 0 && step->pages.by == PAGING_NONE && json_kind_of(answer) == JSON_KIND_ARRAY &&
           !rows_wants_run(origin, answer.length);
}

bool rows_count_page(const struct step *step, struct span page, uint32_t *row_count, struct failure *failure) {
    struct row_walk walk = row_walk_page(step, page);
    return count_rest(&walk, row_count, failure);
}
