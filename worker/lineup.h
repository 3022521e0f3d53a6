/* lineup.h: the claimed subtasks that have a slot and a permit, and have yet to start. Loop thread only. */
#pragma once

#include "worker/subtask.h"

/* Lines them up to start, each task's together, so that they also finish and are settled together. */
void lineup_add(struct worker *worker, struct subtask *claimed);
/* Starts as many of those as the pace allows, and asks for another turn if any are left. */
void lineup_start_some(struct worker *worker);
void lineup_remove(struct subtask *subtask);
