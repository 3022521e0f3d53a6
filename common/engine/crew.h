/* crew.h: threads that run sequential Redis code for a daemon, so that its loop never waits.
 * Each thread has its own blocking store. Threads start when first needed. The calls here are for the loop thread. */
#pragma once

#include "common/store/store.h"

struct crew;

/* On one of the crew's threads. It may touch nothing that the loop thread touches before `done`. */
typedef void crew_work_fn(void *ctx, struct store *store);
/* On the loop thread. `ran` is false if the crew was closed before the work began. */
typedef void crew_done_fn(void *ctx, bool ran);

/* Borrows `loop` and `address`. */
struct crew *crew_open(uv_loop_t *loop, const struct store_address *address, int max_threads);
/* Jobs start in the order given; the caller bounds how many wait. `done` runs exactly once, never inside this call. */
void crew_run(struct crew *crew, crew_work_fn *work, crew_done_fn *done, void *ctx);
/* Waits for the jobs that have begun, so tell long ones to stop first. Every `done` has run when it returns, that of
 * a job given by a `done` included. Not for use inside a `done`. */
void crew_close(struct crew *crew);
