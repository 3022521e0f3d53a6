/* progress.h: a task's bare state, for less than its status costs. On a daemon's loop. */
#pragma once

#include "common/store/status.h"

/* `failure` is NULL on success, and ERROR_NOT_FOUND for an id that is not a task's. */
typedef void progress_fn(void *ctx, enum task_state state, const struct error *failure);
/* `shard` is the id's. `done` runs once, and never inside this call. */
void progress_fetch(struct shard *shard, struct span id, progress_fn *done, void *ctx);
