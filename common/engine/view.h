/* view.h: a range of a task's rows in their final form and order. Reading a result and writing one both go through it,
 * so the live view, the merged list and every output agree. Sequential code for a blocking store; one thread at a time.
 */
#pragma once

#include "common/engine/pull.h"
#include "common/store/snapshot.h"

struct row_range {
    int64_t offset;
    int64_t limit;     /* INT64_MAX for all. */
    bool in_any_order; /* Spares the sort, for a caller that only counts. */
};

struct view;

/* Borrows `snapshot`, which is merged or has the last step's answers listed. NULL on failure. */
struct view *view_open(struct snapshot *snapshot, struct row_range range, struct error *err);
/* Accepts NULL. */
void view_close(struct view *view);
/* A row is one line. Past the limit of `unique`, it fails with ERROR_INPUT. */
enum pull view_next(struct view *view, struct store *store, struct span *row, struct error *err);

/* How many rows the whole result has, unless `unique` has yet to drop some. */
int64_t view_most_rows(const struct snapshot *snapshot);
