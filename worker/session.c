#include "worker/session.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/load.h"
#include "worker/subtask.h"

enum {
    AFTER_FAILURE_MS = 250,
    /* A worker that can renew its lease but do nothing else must not keep its claims for ever. */
    LONGEST_DOUBT_MS = 10 * 1000,
};

static const char WHAT[] = "work with Redis";

static void on_renewed(void *ctx, const redisReply *reply, const struct error *failure) {
    struct session *session = ctx;
    struct span ready;
    session->is_renewing = false;
    if (failure) return;
    if (lease_read_renewal(reply, &ready))
        claimer_note_work(session, ready);
    else if (session->state == SESSION_ACTIVE && !session->owes_renewal)
        session_request_resume(session);
    if (session->owes_renewal) timer_set(session->heartbeat, 0);
}

static void renew(void *ctx) {
    struct session *session = ctx;
    int64_t now_ms = clock_monotonic_ms();
    timer_set(session->heartbeat, LEASE_RENEW_MS);
    if (session->index == 0) roster_prune(&session->worker->roster);
    if (session->state == SESSION_ACTIVE) session->active_at_ms = now_ms;
    if (session->is_renewing || !session->was_resumed || now_ms - session->active_at_ms > LONGEST_DOUBT_MS) return;

    struct buffer load = {0};
    load_write(session->worker, &load);
    session->is_renewing = true;
    session->owes_renewal = false;
    lease_renew(session->lease_link, session->holder.worker_id, buffer_span(&load), on_renewed, session);
    buffer_free(&load);
}

void session_look_for_work(struct session *session) {
    session->owes_renewal = true;
    timer_set(session->heartbeat, 0);
}

static void on_lease_link_up(void *ctx, struct shard *shard) {
    (void)shard;
    session_look_for_work(ctx);
}

static void drop_void_claims(struct session *session, const redisReply *reply) {
    size_t dropped = 0;
    for (size_t i = 0; i < session->resuming_count; i++) {
        if (lease_claim_stands(reply, i)) continue;
        subtask_void(session->resuming[i]);
        dropped++;
    }
    if (dropped) log_info("gave up %zu subtasks that are no longer this worker's", dropped);
}

static void on_resumed(void *ctx, const redisReply *reply, const struct error *failure) {
    struct session *session = ctx;
    session->state = failure || session->doubt_returned ? SESSION_IN_DOUBT : SESSION_ACTIVE;
    if (failure) {
        session_note_failure(session, failure);
    } else {
        session->was_resumed = true;
        session->active_at_ms = clock_monotonic_ms();
        drop_void_claims(session, reply);
        gates_resume(session->worker->roster.gates, session->index);
        session_look_for_work(session);
    }
    free(session->resuming);
    session->resuming = NULL;
    worker_wake(session->worker);
}

/* No subtask is freed until the reply, as nothing is settled meanwhile. */
static void resume(struct session *session) {
    size_t most = 0;
    for (struct brief *brief = session->briefs.by_ref; brief; brief = brief->hh.next) most += (size_t)brief->holds;
    session->resuming = NEW_ARRAY(struct subtask *, most);
    session->resuming_count = 0;

    struct buffer load = {0}, claims = {0};
    for (struct brief *brief = session->briefs.by_ref; brief; brief = brief->hh.next) {
        for (struct subtask *subtask = brief->subtasks; subtask; subtask = subtask->next_of_brief) {
            if (subtask->is_void) continue;
            session->resuming[session->resuming_count++] = subtask;
            claim_append_name(&claims, brief->ref, subtask->index);
            buffer_append_byte(&claims, '\n');
        }
    }
    load_write(session->worker, &load);
    session->holder.epoch++;
    session->state = SESSION_RESUMING;
    session->doubt_returned = false;
    lease_resume(session->shard, session->holder, buffer_span(&load), buffer_span(&claims), on_resumed, session);
    buffer_free(&load);
    buffer_free(&claims);
}

static void on_left(void *ctx, const redisReply *reply, const struct error *failure) {
    (void)reply;
    (void)failure; /* It holds nothing, and its lease ends by itself. */
    struct session *session = ctx;
    session->state = SESSION_LEFT;
    worker_wake(session->worker);
}

static void on_meter_drained(void *ctx) {
    struct session *session = ctx;
    lease_leave(session->shard, session->holder.worker_id, on_left, session);
}

static void leave(struct session *session) {
    session->state = SESSION_LEAVING;
    meter_drain(session->meter, on_meter_drained, session);
}

void session_take_turn(struct session *session) {
    if (session->state != SESSION_IN_DOUBT && session->state != SESSION_ACTIVE) return;
    bool is_quiet = !session->claimer.in_flight && !session->settler.in_flight;
    bool is_working = session->worker->phase == WORKER_WORKING;
    if (!is_working && is_quiet && !session->briefs.by_ref) {
        leave(session);
    } else if (session->state == SESSION_ACTIVE) {
        settler_send(session);
        if (is_working) claimer_send(session);
    } else if (is_quiet && shard_is_up(session->shard) && !timer_is_set(session->pause)) {
        resume(session);
    }
}

void session_request_resume(struct session *session) {
    session->doubt_returned = true;
    if (session->state == SESSION_ACTIVE) session->state = SESSION_IN_DOUBT;
    worker_wake(session->worker);
}

void session_note_failure(struct session *session, const struct error *failure) {
    trouble_note(&session->trouble, WHAT, failure);
    if (failure->kind != ERROR_UNREACHABLE) timer_set(session->pause, AFTER_FAILURE_MS);
    session_request_resume(session);
}

void session_note_success(struct session *session) { trouble_clear(&session->trouble, WHAT); }

static void for_each_subtask(struct session *session, void (*visit)(struct subtask *subtask)) {
    for (struct brief *brief = session->briefs.by_ref, *next_brief; brief; brief = next_brief) {
        next_brief = brief->hh.next;
        for (struct subtask *subtask = brief->subtasks, *next; subtask; subtask = next) {
            next = subtask->next_of_brief;
            visit(subtask);
        }
    }
}

void session_hand_back(struct session *session) { for_each_subtask(session, subtask_interrupt); }

bool session_has_left(const struct session *session) { return session->state == SESSION_LEFT; }

static void on_pause_over(void *ctx) { worker_wake(ctx); }

struct session *session_open(struct worker *worker, int shard) {
    struct store *store = member_store(worker->member);
    uv_loop_t *loop = store_loop(store);
    struct session *session = NEW(struct session);
    *session = (struct session){
        .worker = worker,
        .index = shard,
        .shard = store_shard(store, shard),
        .holder = {.worker_id = member_id(worker->member)},
        .pause = timer_open(loop, on_pause_over, worker),
        .claimer = {.pause = timer_open(loop, on_pause_over, worker)},
        .settler = {.full_pause = timer_open(loop, on_pause_over, worker),
                    .linger = timer_open(loop, on_pause_over, worker)},
        .meter = meter_open(loop, store_shard(store, shard)),
        .heartbeat = timer_open(loop, renew, session),
        .lease_link = shard_open(loop, store_address(store), shard,
                                 (struct shard_events){.on_up = on_lease_link_up, .ctx = session}),
    };
    return session;
}

void session_close(struct session *session) {
    shard_close(session->lease_link);
    for_each_subtask(session, subtask_free);
    briefs_close(&session->briefs);
    meter_close(session->meter);
    timer_close(session->pause);
    timer_close(session->claimer.pause);
    timer_close(session->settler.full_pause);
    timer_close(session->settler.linger);
    timer_close(session->heartbeat);
    free(session);
}
