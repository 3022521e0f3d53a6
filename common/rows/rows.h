/* rows.h: what a worker does with an answer's rows before it records a success. Any thread. */
#pragma once

#include "common/model/failure.h"
#include "common/model/plan.h"

/* Whose answer it is. */
struct rows_origin {
    const struct plan *plan;
    int step; /* From 0. */
    const char *endpoint;
    uint32_t index; /* The subtask's. */
};

/* Checks an answer's shape, and counts its rows. `answer` is a checked JSON value: for a paged type, the array of its
 * pages. On failure the code is `bad_answer`.
 *
 * Where rows_wants_run holds, it also fills the empty buffer `run` with the rows in sorted order. A run only speeds
 * readers up, so it stays empty if it would be unwieldy. Otherwise this allocates only to unwrap a string. */
bool rows_digest(const struct rows_origin *origin, struct span answer, uint32_t *row_count, struct buffer *run,
                 struct failure *failure);
/* True for a large answer to the last step of a task that sorts. Digesting it is then work for a helper thread. */
bool rows_wants_run(const struct rows_origin *origin, size_t answer_length);
/* True if the rows are just the answer's own elements, and need no run. Whoever has counted those can skip the digest.
 */
bool rows_are_elements(const struct rows_origin *origin, struct span answer);

/* Checks and counts one page of a paged type. */
bool rows_count_page(const struct step *step, struct span page, uint32_t *row_count, struct failure *failure);
