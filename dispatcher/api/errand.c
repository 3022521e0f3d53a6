#include "dispatcher/api/errand.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"

/* Without this, a Redis that hangs would make each queued errand wait out a timeout of its own, one after another. */
enum { MAX_QUEUED_MS = 15000 };

struct errand {
    errand_work_fn *work;
    errand_done_fn *done;
    void *ctx;
    int64_t queued_ms;
    bool is_shard_down[MAX_SHARDS]; /* As the loop's own connections found, when this was queued. */
    bool is_late, succeeded;
    struct error err;
};

static void run(void *ctx, struct store *store) {
    struct errand *errand = ctx;
    errand->is_late = clock_monotonic_ms() - errand->queued_ms > MAX_QUEUED_MS;
    int shard_count = store_shard_count(store);
    for (int i = 0; i < shard_count; i++) shard_presume_down(store_shard(store, i), errand->is_shard_down[i]);
    errand->succeeded = !errand->is_late && errand->work(errand->ctx, store, &errand->err);
    for (int i = 0; i < shard_count; i++) shard_presume_down(store_shard(store, i), false);
}

static void on_done(void *ctx, bool ran) {
    static const struct problem busy = {503, "busy", "this dispatcher has more work than it can do: try again", NULL};
    struct errand *errand = ctx;
    struct problem problem = !ran ? PROBLEM_STOPPING : errand->is_late ? busy : problem_of_error(&errand->err);
    errand->done(errand->ctx, errand->succeeded ? NULL : &problem);
    free(errand);
}

void errand_run(struct service *service, enum crew_kind crew, errand_work_fn *work, errand_done_fn *done, void *ctx) {
    struct errand *errand = NEW(struct errand);
    *errand = (struct errand){.work = work, .done = done, .ctx = ctx, .queued_ms = clock_monotonic_ms()};
    const struct store *store = member_store(service->member);
    for (int i = 0; i < store_shard_count(store); i++) errand->is_shard_down[i] = !shard_is_up(store_shard(store, i));
    crew_run(service->crews[crew], run, on_done, errand);
}
