#include <utlist.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/limits/internal.h"

enum {
    GATES_PER_CALL = 200,
    RETRY_MS = 250,
    PATIENCE_MS = 2000, /* A shard that is silent for this long is as good as down. */
};

static void schedule_all(struct gate *gates) {
    for (struct gate *gate = gates; gate; gate = gate->next) exchange_schedule(gate);
}

static void give_up_waiting(void *ctx) {
    struct home *home = ctx;
    home->unreachable = true;
    schedule_all(home->queued);
    schedule_all(home->sent);
}

static void begin_call(struct home *home) {
    home->calling = true;
    if (!home->unreachable) timer_set(home->patience_timer, PATIENCE_MS);
}

/* False if the call failed. No owner's callback runs then, since the store may be closing. */
static bool end_call(struct home *home, const struct error *failure) {
    home->calling = false;
    timer_stop(home->patience_timer);
    if (!failure) {
        home->unreachable = false;
        home->grace_until_ms = 0;
        if (home->queued || home->needs_listing) timer_set(home->send_timer, 0);
        return true;
    }
    if (!home->unreachable && failure->kind != ERROR_UNREACHABLE)
        log_error("cannot apply endpoints' limits: %s", failure->message);
    if (!home->unreachable && clock_monotonic_ms() >= home->grace_until_ms) give_up_waiting(home);
    timer_set(home->send_timer, RETRY_MS);
    return false;
}

static void on_listed(void *ctx, const redisReply *reply, const struct error *failure) {
    struct home *home = ctx;
    home->listing = false;
    if (!end_call(home, failure)) {
        home->needs_listing = true;
        return;
    }
    for (struct reply_reader names = reply_read(reply); reply_has_more(&names);)
        exchange_doubt(gates_find(home->gates, reply_next_span(&names)));
}

static void on_synced(void *ctx, const redisReply *reply, const struct error *failure) {
    struct home *home = ctx;
    bool answered = end_call(home, failure);
    struct reply_reader reader = reply_read(reply);
    while (home->sent) {
        struct gate *gate = home->sent;
        DL_DELETE(home->sent, gate);
        gate->place = GATE_IDLE;
        if (answered) {
            struct gate_grant grant = gate_sync_next_grant(&reader);
            exchange_take_grant(gate, &grant);
        } else {
            exchange_lost(gate);
        }
    }
}

static void send_reports(struct home *home) {
    struct redis_command command = gate_sync_start(home->shard, home->gates->worker_id);
    for (int count = 0; home->queued && count < GATES_PER_CALL; count++) {
        struct gate *gate = home->queued;
        DL_DELETE(home->queued, gate);
        DL_APPEND(home->sent, gate);
        gate->place = GATE_SENT;
        exchange_add_report(gate, &command);
    }
    begin_call(home);
    shard_send(home->shard, &command, on_synced, home);
}

/* A listing goes first, and stands in for the reports until the shard answers again: they would only be lost. */
static void send_next(void *ctx) {
    struct home *home = ctx;
    if (home->calling) return;
    if (home->needs_listing || home->unreachable) {
        home->needs_listing = false;
        home->listing = true;
        begin_call(home);
        gate_list_holds(home->shard, on_listed, home);
    } else if (home->queued) {
        send_reports(home);
    }
}

void home_enqueue(struct home *home, struct gate *gate) {
    gate->place = GATE_QUEUED;
    DL_APPEND(home->queued, gate);
    if (!home->calling && !timer_is_set(home->send_timer)) timer_set(home->send_timer, 0);
}

void home_list_holds(struct home *home) {
    home->needs_listing = true;
    timer_set(home->send_timer, 0);
}

void home_open(struct home *home, struct gates *gates, struct shard *shard) {
    uv_loop_t *loop = store_loop(gates->store);
    *home = (struct home){
        .gates = gates,
        .shard = shard,
        .send_timer = timer_open(loop, send_next, home),
        .patience_timer = timer_open(loop, give_up_waiting, home),
        .grace_until_ms = clock_monotonic_ms() + PATIENCE_MS,
    };
    home_list_holds(home);
}

void home_close(struct home *home) {
    timer_close(home->send_timer);
    timer_close(home->patience_timer);
}
