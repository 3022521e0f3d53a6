/* extract.h: finds the rows in an answer, as written. One thread at a time.
 *
 * They are the elements of the array at the step's `rows` path, or the one value there; null and "" hold none. A string
 * that holds a JSON array or object is unwrapped, wherever along the path it stands. */
#pragma once

#include "common/json/scan.h"
#include "common/model/plan.h"

/* It borrows the step and the answer. */
struct row_walk {
    const struct step *step;
    uint32_t count;      /* Rows given so far. */
    uint32_t pages_read; /* An answer without pages counts as one. */
    bool lacks_path;     /* The walk stopped at a page that has nothing at a required path. */

    struct span only_page; /* Private, as is what follows. */
    struct json_walk pages;
    struct span only_row;
    struct json_walk rows;
    struct buffer unwrapped;
};

/* For a paged type, the answer is the array of its pages. Both calls allow white space around the value. */
struct row_walk row_walk_answer(const struct step *step, struct span answer);
struct row_walk row_walk_page(const struct step *step, struct span page);
/* `row` is valid until the next call. */
bool row_walk_next(struct row_walk *walk, struct span *row);
/* The public fields stay readable. Accepts a zeroed walk. */
void row_walk_close(struct row_walk *walk);

/* The value at a path, or SPAN_NONE. Strings on the way to it are unwrapped, but it is not. It may lie in `unwrapped`,
 * which the caller frees. */
struct span page_find(const struct json_path *path, struct span page, struct buffer *unwrapped);
