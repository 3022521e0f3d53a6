#include "common/engine/chores.h"

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/engine/crew.h"
#include "common/engine/shift.h"

/* Large chores get only some of the threads, which bounds memory and leaves room for the small ones. */
enum { MAX_THREADS = 4, MAX_LARGE = 2 };

struct chores {
    struct crew *crew;
    int shard_count;
    int job_count;
    uv_async_t help_wanted;

    atomic_bool stopping; /* The crew shares this and what follows. */
    atomic_bool is_due[MAX_SHARDS];
    atomic_uint turn; /* Where the next search of the shards begins, so that none is starved. */
    atomic_int large_count;
    uv_mutex_t taking; /* Held from reading `large_count` until the chore taken is counted in it. */
};

/* Returns a shard that may have a chore, or -1. */
static int claim_due_shard(struct chores *chores) {
    unsigned first = chores->turn++;
    for (unsigned i = 0; i < (unsigned)chores->shard_count && !chores->stopping; i++) {
        unsigned shard = (first + i) % (unsigned)chores->shard_count;
        if (atomic_exchange(&chores->is_due[shard], false)) return (int)shard;
    }
    return -1;
}

/* After a failure, upkeep wakes the shard again. */
static void take(struct chores *chores, struct shard *shard, struct chore *chore) {
    struct error err;
    bool others_are_due = false;
    uv_mutex_lock(&chores->taking);
    if (!chores->stopping && !chore_take(chore, shard, chores->large_count < MAX_LARGE, &others_are_due, &err))
        log_debug("cannot look for chores: %s", err.message);
    chores->large_count += chore->is_large;
    uv_mutex_unlock(&chores->taking);

    if (!others_are_due) return;
    chores->is_due[shard_index(shard)] = true;
    uv_async_send(&chores->help_wanted);
}

static void work(void *ctx, struct store *store) {
    struct chores *chores = ctx;
    for (int shard; (shard = claim_due_shard(chores)) >= 0;) {
        struct chore chore = {0};
        take(chores, store_shard(store, shard), &chore);
        if (chore.kind != CHORE_NONE) shift_work(&(struct shift){&chore, store, &chores->stopping});
        chores->large_count -= chore.is_large;
        /* Another large one may have been passed over, in any shard. */
        for (int i = 0; chore.is_large && i < chores->shard_count; i++) chores->is_due[i] = true;
        chore_free(&chore);
    }
}

static void on_job_done(void *ctx, bool ran);

static void add_job_if_due(struct chores *chores) {
    bool any_is_due = false;
    for (int i = 0; i < chores->shard_count; i++) any_is_due |= chores->is_due[i];
    if (!any_is_due || chores->stopping || chores->job_count == MAX_THREADS) return;
    chores->job_count++;
    crew_run(chores->crew, work, on_job_done, chores);
}

static void on_job_done(void *ctx, bool ran) {
    struct chores *chores = ctx;
    chores->job_count--;
    if (ran) add_job_if_due(chores);
}

static void on_help_wanted(uv_async_t *signal) { add_job_if_due(signal->data); }

struct chores *chores_open(uv_loop_t *loop, const struct store_address *address) {
    struct chores *chores = NEW(struct chores);
    chores->crew = crew_open(loop, address, MAX_THREADS);
    chores->shard_count = address_shard_count(address);
    if (uv_mutex_init(&chores->taking) || uv_async_init(loop, &chores->help_wanted, on_help_wanted)) abort();
    chores->help_wanted.data = chores;
    return chores;
}

void chores_wake(struct chores *chores, int shard) {
    chores->is_due[shard] = true;
    add_job_if_due(chores);
}

static void on_closed(uv_handle_t *signal) { free(signal->data); }

void chores_close(struct chores *chores) {
    if (!chores) return;
    chores->stopping = true;
    crew_close(chores->crew);
    uv_mutex_destroy(&chores->taking);
    uv_close((uv_handle_t *)&chores->help_wanted, on_closed);
}
