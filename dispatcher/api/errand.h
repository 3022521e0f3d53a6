/* errand.h: sequential work for one request, on a crew. The request stays paused meanwhile. Loop thread only. */
#pragma once

#include "dispatcher/api/problem.h"

/* On a crew thread, with a blocking store. Of the request it may only read the subject, parameters and body. */
typedef bool errand_work_fn(void *ctx, struct store *store, struct error *err);
/* On the loop thread. `problem` is NULL if the work succeeded, and valid only during the call. */
typedef void errand_done_fn(void *ctx, const struct problem *problem);

/* `done` runs once, and never inside this call. Work whose turn is too long in coming is given up, as a 503.
 * The work does not wait for a shard that is known to be down, so that one that hangs cannot tie up the crew. */
void errand_run(struct service *service, enum crew_kind crew, errand_work_fn *work, errand_done_fn *done, void *ctx);
