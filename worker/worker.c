#include "worker/worker.h"

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/model/units.h"
#include "worker/attempts.h"
#include "worker/lineup.h"
#include "worker/load.h"
#include "worker/session.h"
#include "worker/subtask.h"

/* If Redis takes longer than this, the lease runs out and the subtasks are reaped instead. */
enum { HANDING_BACK_LIMIT_MS = 2000 };

static void announce_ready(struct worker *worker) {
    for (int i = 0; i < worker->roster.shard_count; i++)
        if (!worker->sessions[i]->was_resumed || !worker->sessions[i]->is_listening) return;
    worker->is_ready = true;
    log_info("ready, as %s", member_id(worker->member));
}

static void take_turn(void *ctx) {
    struct worker *worker = ctx;
    lineup_start_some(worker);
    int count = worker->roster.shard_count, first = worker->first_to_claim, gone = 0;
    for (int i = 0; i < count; i++) {
        struct session *session = worker->sessions[(first + i) % count];
        session_take_turn(session);
        gone += session_has_left(session);
    }
    if (!worker->is_ready) announce_ready(worker);
    if (gone == count) lifecycle_finish(worker->life, 0);
}

static void on_gate_change(void *owner) {
    struct site *site = owner;
    attempts_use_permits(site);
    claimers_unblock(site);
}

static void on_up(void *ctx, int shard) { session_request_resume(((struct worker *)ctx)->sessions[shard]); }

static void on_down(void *ctx, int shard) { on_up(ctx, shard); }

static void on_listening(void *ctx, int shard) {
    struct worker *worker = ctx;
    worker->sessions[shard]->is_listening = true;
    gates_recheck(worker->roster.gates, shard);
    session_request_resume(worker->sessions[shard]); /* It tells of the work and the closings that were missed. */
}

static void on_config(void *ctx, struct config *config) {
    struct worker *worker = ctx;
    if (config != worker->roster.config) load_check_secrets(worker, config);
    roster_configure(&worker->roster, config);
    for (int i = 0; i < worker->roster.shard_count; i++) session_look_for_work(worker->sessions[i]);
}

static void on_notice(void *ctx, int shard, enum notice notice, struct span lines) {
    struct worker *worker = ctx;
    struct session *session = worker->sessions[shard];
    if (notice == NOTICE_WORK) claimer_note_work(session, lines);
    if (notice == NOTICE_CLOSED) claimer_note_closed(session, lines);
    if (notice == NOTICE_GATE) gates_notice(worker->roster.gates, shard, lines);
}

static void on_phase_limit(void *ctx) {
    struct worker *worker = ctx;
    if (worker->phase == WORKER_DRAINING) {
        worker_hand_back(worker);
        return;
    }
    log_warning("Redis did not answer in time; what this worker holds will run elsewhere when its lease ends");
    lifecycle_finish(worker->life, 0);
}

void worker_open(struct worker *worker, struct lifecycle *life, const struct store_address *address,
                 const struct worker_settings *settings) {
    uv_loop_t *loop = lifecycle_loop(life);
    uv_loop_configure(loop, UV_METRICS_IDLE_TIME); /* For the pace. */
    struct member_events events = {
        .on_up = on_up,
        .on_down = on_down,
        .on_config = on_config,
        .notices = NOTICE_WORK | NOTICE_CLOSED | NOTICE_GATE,
        .on_notice = on_notice,
        .on_listening = on_listening,
        .ctx = worker,
    };
    *worker = (struct worker){
        .life = life,
        .settings = settings,
        .member = member_open(life, address, ROLE_WORKER, events),
        .tolerance = FULL_TOLERANCE,
        .turn = timer_open(loop, take_turn, worker),
        .phase_limit = timer_open(loop, on_phase_limit, worker),
    };
    worker->roster = (struct roster){
        .client = http_client_open(loop, (size_t)settings->max_buffered_bytes),
        .gates = gates_open(member_store(worker->member), member_id(worker->member), on_gate_change),
        .served = &settings->pools,
        .shard_count = address_shard_count(address),
        .ctx = worker,
    };
    worker->sessions = NEW_ARRAY(struct session *, (size_t)worker->roster.shard_count);
    for (int i = 0; i < worker->roster.shard_count; i++) worker->sessions[i] = session_open(worker, i);
}

void worker_drain(struct worker *worker) {
    log_info("stopping: calls in flight have %s to finish", duration_format(worker->settings->grace_ms).text);
    worker->phase = WORKER_DRAINING;
    timer_set(worker->phase_limit, worker->settings->grace_ms);
    worker_wake(worker);
}

void worker_hand_back(struct worker *worker) {
    if (worker->phase == WORKER_HANDING_BACK) return;
    log_info("handing back what is still running");
    worker->phase = WORKER_HANDING_BACK;
    for (int i = 0; i < worker->roster.shard_count; i++) session_hand_back(worker->sessions[i]);
    timer_set(worker->phase_limit, HANDING_BACK_LIMIT_MS);
    worker_wake(worker);
}

void worker_close(struct worker *worker) {
    worker->phase = WORKER_HANDING_BACK;
    for (int i = 0; i < worker->roster.shard_count; i++) session_hand_back(worker->sessions[i]);
    member_disconnect(worker->member);
    gates_close(worker->roster.gates);
    for (int i = 0; i < worker->roster.shard_count; i++) session_close(worker->sessions[i]);
    roster_close(&worker->roster);
    http_client_close(worker->roster.client);
    member_close(worker->member);
    timer_close(worker->turn);
    timer_close(worker->phase_limit);
    buffer_free(&worker->missing_secrets);
    free(worker->sessions);
}
