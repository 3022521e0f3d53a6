#include "common/engine/upkeep.h"

#include "common/base/alloc.h"
#include "common/base/timer.h"

enum { AFTER_FAILURE_MS = 1000 };

struct upkeep {
    struct shard *shard;
    const char *dispatcher_id;
    upkeep_fn *on_tick;
    void *ctx;
    struct timer *timer;
    bool is_in_flight, is_owed;
};

static void on_reply(void *ctx, const redisReply *reply, const struct error *failure) {
    struct upkeep *upkeep = ctx;
    struct tick tick = failure ? (struct tick){.next_in_ms = AFTER_FAILURE_MS} : tick_read(reply);
    upkeep->is_in_flight = false;
    timer_set_within(upkeep->timer, upkeep->is_owed ? 0 : tick.next_in_ms);
    upkeep->on_tick(upkeep->ctx, upkeep->shard, failure ? NULL : &tick, failure);
}

static void on_due(void *ctx) {
    struct upkeep *upkeep = ctx;
    upkeep->is_owed = upkeep->is_in_flight;
    if (upkeep->is_in_flight) return;
    upkeep->is_in_flight = true;
    tick_send(upkeep->shard, upkeep->dispatcher_id, on_reply, upkeep);
}

struct upkeep *upkeep_open(uv_loop_t *loop, struct shard *shard, const char *dispatcher_id, upkeep_fn *on_tick,
                           void *ctx) {
    struct upkeep *upkeep = NEW(struct upkeep);
    *upkeep = (struct upkeep){.shard = shard, .dispatcher_id = dispatcher_id, .on_tick = on_tick, .ctx = ctx};
    upkeep->timer = timer_open(loop, on_due, upkeep);
    return upkeep;
}

void upkeep_within(struct upkeep *upkeep, int64_t delay_ms) { timer_set_within(upkeep->timer, delay_ms); }

void upkeep_close(struct upkeep *upkeep) {
    timer_close(upkeep->timer);
    free(upkeep);
}
