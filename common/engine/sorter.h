/* sorter.h: the last step's rows in sorted order, in bounded memory. Sequential code for a blocking store; one thread
 * at a time.
 *
 * It merges runs: those that workers have stored, read from their heads on, and those that it makes itself of the other
 * answers, which go to a temporary file once there are several. */
#pragma once

#include "common/engine/pull.h"
#include "common/rows/shaper.h"
#include "common/store/snapshot.h"

struct sorter;

/* Borrows `snapshot` and `shaper`. The caller will take at most `most_rows`. */
struct sorter *sorter_open(struct snapshot *snapshot, struct shaper *shaper, int64_t most_rows);
/* Accepts NULL. */
void sorter_close(struct sorter *sorter);
enum pull sorter_next(struct sorter *sorter, struct store *store, struct span *row, struct error *err);
