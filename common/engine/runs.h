/* runs.h: merges sorted runs, wherever each is kept, holding a piece of each in memory.
 * Sequential code for a blocking store; one thread at a time. */
#pragma once

#include "common/engine/pull.h"
#include "common/engine/spill.h"
#include "common/rows/heap.h"
#include "common/store/pieces.h"

/* Set the first two fields, which are borrowed, and zero the rest. Add every run before taking a row. */
struct runs {
    const struct snapshot *snapshot;
    const struct spill *spill;
    bool has_lost_run;

    struct cursor *cursors; /* Private, as is what follows. */
    size_t count;
    struct cursor *unopened;
    struct run_heap heap;
};

/* A worker's run, of which the head has been read. It takes the bytes. */
void runs_add_stored(struct runs *runs, struct piecewise *head);
void runs_add_spilled(struct runs *runs, int64_t offset, int64_t length);
/* It takes the bytes. */
void runs_add_whole(struct runs *runs, struct buffer *run);

/* Sets `has_lost_run`, and gives PULL_FAILED without an error, if a worker's run was deleted while it was being read.
 */
enum pull runs_next(struct runs *runs, struct store *store, struct span *row, struct error *err);
/* Leaves it empty and usable. */
void runs_clear(struct runs *runs);
