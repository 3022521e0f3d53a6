/* lineup.h: the claimed subtasks that have a slot and a permit, and have yet to start. Loop thread only. */
#pragma once

#include "worker/subtask.h"

/* Lines them up to start, each task's together, so that they also finish and are settled together. */
void lineup_add(struct worker *worker, struct subtask *claimed);
/* Starts a few of those. Quick endpoints answer these before the next few start, which keeps the handles and sockets in
 * use few enough for the CPU's cache. Slow ones leave the loop's turns short, so the pool still fills at once. */
void lineup_start_some(struct worker *worker);
void lineup_remove(struct subtask *subtask);
