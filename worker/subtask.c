#include "worker/subtask.h"

#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/token.h"
#include "common/model/units.h"
#include "worker/backoff.h"
#include "worker/session.h"

enum { STARTS_A_TURN = 32, STARVED_REST_MS = 50, LOG_QUIET_MS = 5000 };

static void finish(struct subtask *subtask, enum outcome_kind kind) {
    struct outcome *outcome = &subtask->outcome;
    outcome->kind = kind;
    outcome->mark.attempts = outcome->tries.attempts;
    outcome->mark.round = subtask->brief->round;
    outcome->mark.started_ms = subtask->started_ms - subtask->brief->started_ms;
    outcome->mark.duration_ms = clock_monotonic_ms() - subtask->started_ms;
    if (subtask->has_slot) site_hold_slots(subtask->site, subtask->pool, -1);
    subtask->has_slot = false;
    subtask->phase = PHASE_REPORTING;
    if (kind != OUTCOME_ANSWER && subtask->fetch) {
        fetch_close(subtask->fetch);
        subtask->fetch = NULL;
    }
    settler_add(subtask);
}

/* At most one line for an endpoint in any few seconds, so that an outage cannot flood the log. */
static void log_failure(const struct subtask *subtask) {
    struct site *site = subtask->site;
    int64_t now_ms = clock_monotonic_ms();
    if (now_ms < site->quiet_until_ms) {
        site->failures_unlogged++;
        return;
    }
    char *id = span_copy(ref_task_id(subtask->brief->ref));
    struct log_subject subject = {id[0] ? id : NULL, site->name + !id[0]};
    if (site->failures_unlogged)
        log_about(LOG_LEVEL_WARNING, (struct log_subject){.endpoint = subject.endpoint},
                  "%d more failed since the last line", site->failures_unlogged);
    log_about(LOG_LEVEL_WARNING, subject, "%s failed (%s): %s", id[0] ? "subtask" : "delivery",
              failure_code_name(subtask->failure->code), subtask->failure->message);
    free(id);
    site->quiet_until_ms = now_ms + LOG_QUIET_MS;
    site->failures_unlogged = 0;
}

/* `remark`, if not NULL, says why there is no further attempt. */
static void fail(struct subtask *subtask, const struct failure *cause, const char *remark) {
    struct failure *failure = subtask->failure = NEW(struct failure);
    *failure = *cause;
    if (remark) {
        struct failure remarked;
        failure_set(&remarked, cause->code, "%s (%s)", cause->message, remark);
        memcpy(failure->message, remarked.message, sizeof failure->message);
    }
    subtask->outcome.failure = failure;
    log_failure(subtask);
    finish(subtask, OUTCOME_FAILED);
}

/* For one that its gate will not let start: see struct grant. */
static void fail_at_gate(struct subtask *subtask, int64_t held_for_ms) {
    struct failure failure;
    if (held_for_ms)
        failure_set(&failure, FAILURE_DEADLINE,
                    "the endpoint's Retry-After holds it for another %s, which is past the task's deadline",
                    duration_format(held_for_ms).text);
    else
        failure_set(&failure, FAILURE_CIRCUIT_OPEN,
                    "the endpoint has been failing, so its circuit breaker is open; it is probed until it recovers");
    fail(subtask, &failure, NULL);
}

static void call(struct subtask *subtask) {
    bool is_first_try = subtask->report ? subtask->report->result == FETCH_MORE : subtask->outcome.tries.attempts == 0;
    subtask->phase = PHASE_CALLING;
    gate_enter(subtask->site->gate, &subtask->pass, is_first_try);
    fetch_start(subtask->fetch);
}

static void stop_awaiting(struct subtask *subtask) {
    DL_DELETE(subtask->site->awaiting_permit, subtask);
    subtask->site->awaiting_count--;
}

void subtasks_use_permits(struct site *site) {
    if (!site->awaiting_permit) return;
    struct gate_offer offer = gate_ask(site->gate, site->awaiting_count);
    int64_t held_until_ms = clock_monotonic_ms() + offer.held_for_ms;
    for (struct subtask *subtask = site->awaiting_permit, *next; subtask; subtask = next) {
        next = subtask->next;
        if (offer.permits > 0) {
            offer.permits--;
            stop_awaiting(subtask);
            call(subtask);
        } else if (offer.down || (offer.held_for_ms && subtask->brief->due_ms < held_until_ms)) {
            stop_awaiting(subtask);
            fail_at_gate(subtask, offer.down ? 0 : offer.held_for_ms);
        } else if (!site->endpoint) {
            subtask_interrupt(subtask); /* Nobody can resume a removed endpoint, so its permit may never come. */
        } else if (!offer.held_for_ms) {
            break;
        }
    }
}

static void await_permit(void *ctx) {
    struct subtask *subtask = ctx;
    subtask->phase = PHASE_AWAITING_PERMIT;
    DL_APPEND(subtask->site->awaiting_permit, subtask);
    subtask->site->awaiting_count++;
    subtasks_use_permits(subtask->site);
    worker_wake(subtask->session->worker);
}

static void rest(struct subtask *subtask, int64_t delay_ms) {
    if (!subtask->rest)
        subtask->rest = timer_open(lifecycle_loop(subtask->session->worker->life), await_permit, subtask);
    subtask->phase = PHASE_RESTING;
    timer_set(subtask->rest, delay_ms);
}

/* A first page goes back to Redis and frees its slot. A later one stays, with the pages before it. */
static void retry(struct subtask *subtask, const struct endpoint *endpoint) {
    const struct fetch_report *report = subtask->report;
    int64_t delay_ms = backoff_delay_ms(&endpoint->backoff, subtask->outcome.tries.retries_spent,
                                        report->retry_after_ms, random_fraction());
    if (clock_monotonic_ms() + delay_ms >= subtask->brief->due_ms) {
        char *remark =
            text_format("not retried: waiting %s would pass the task's deadline", duration_format(delay_ms).text);
        fail(subtask, report->failure, remark);
        free(remark);
    } else if (report->pages > 0) {
        rest(subtask, delay_ms);
    } else {
        subtask->outcome.delay_ms = delay_ms;
        finish(subtask, OUTCOME_AGAIN);
    }
}

static void on_judged(void *ctx, enum judgement judgement) {
    struct subtask *subtask = ctx;
    struct tries *tries = &subtask->outcome.tries;
    const struct endpoint *endpoint = subtask->site->endpoint;
    if (subtask->is_interrupted || (!endpoint && judgement != JUDGED_FINAL)) {
        finish(subtask, OUTCOME_AGAIN);
    } else if (judgement == JUDGED_NO_BUDGET) {
        fail(subtask, subtask->report->failure, "not retried: the endpoint's retry budget is spent");
    } else if (judgement == JUDGED_FINAL) {
        char *remark = tries->attempts > 1 ? text_format("after %d attempts", tries->attempts) : NULL;
        fail(subtask, subtask->report->failure, remark);
        free(remark);
    } else {
        tries->retries_spent += judgement == JUDGED_RETRY;
        retry(subtask, endpoint);
    }
}

static void on_failure(struct subtask *subtask, const struct fetch_report *report) {
    const struct endpoint *endpoint = subtask->site->endpoint;
    if (!report->retryable) {
        fail(subtask, report->failure, NULL);
        return;
    }
    bool has_retries = endpoint && subtask->outcome.tries.retries_spent < endpoint->retries;
    subtask->phase = PHASE_JUDGING;
    gate_judge(subtask->site->gate, report->health, has_retries, report->retry_after_ms > 0, on_judged, subtask);
}

static void on_report(void *ctx, const struct fetch_report *report) {
    struct subtask *subtask = ctx;
    struct outcome *outcome = &subtask->outcome;
    subtask->report = report;
    meter_note_call(subtask->session->meter, subtask->site->name, ref_task_id(subtask->brief->ref), report);
    gate_leave(subtask->site->gate, &subtask->pass, report->health, report->latency_us, report->retry_after_ms);
    switch (report->result) {
    case FETCH_ANSWERED:
        outcome->tries.attempts++;
        outcome->answer = report->answer;
        outcome->run = report->run;
        outcome->mark.row_count = report->row_count;
        finish(subtask, OUTCOME_ANSWER);
        break;
    case FETCH_MORE:
        outcome->tries.retries_spent = 0; /* Each page has the endpoint's `retries`. */
        await_permit(subtask);
        break;
    case FETCH_FAILED:
        outcome->tries.attempts++;
        on_failure(subtask, report);
        break;
    case FETCH_STARVED:
        rest(subtask, (int64_t)(STARVED_REST_MS * (1 + random_fraction())));
        break;
    }
}

/* "<token>-<index>". An event's id is unique only within its shard, so a delivery's key names that too. */
static struct span make_idempotency_key(struct subtask *subtask) {
    struct span ref = subtask->brief->ref;
    struct buffer key = {subtask->idempotency_key, 0, sizeof subtask->idempotency_key}; /* It never has to grow. */
    buffer_append(&key, span_head(ref_token(ref), TOKEN_LENGTH));
    buffer_append_byte(&key, '-');
    buffer_append_integer(&key, subtask->index);
    if (ref_is_delivery(ref)) buffer_printf(&key, "-%d", subtask->session->index);
    return buffer_span(&key);
}

static void open_fetch(struct subtask *subtask) {
    const struct brief *brief = subtask->brief;
    struct fetch_order order = {
        .config = subtask->session->worker->roster.config,
        .endpoint = subtask->site->endpoint,
        .plan = brief->plan,
        .step = subtask->step,
        .task_id = ref_task_id(brief->ref),
        .round = brief->round,
        .index = subtask->index,
        .query = brief->query,
        .item = subtask->item,
        .idempotency_key = make_idempotency_key(subtask),
        .traceparent = brief->traceparent,
    };
    subtask->fetch = fetch_open(subtask->pool->slots, &order, on_report, subtask);
}

/* The config changed since the claim was sent, or the task comes from a later release. */
static void decline(struct subtask *subtask) {
    gate_return(subtask->site->gate, 1);
    if (!subtask->site->endpoint) {
        finish(subtask, OUTCOME_AGAIN);
        return;
    }
    struct failure failure;
    failure_set(&failure, FAILURE_BAD_REQUEST, "this worker's release cannot read the task's type: upgrade the worker");
    fail(subtask, &failure, NULL);
}

/* Only a first call in the first step has waited since its round began. For any other, -1. */
static int64_t waited_ms(const struct subtask *subtask) {
    bool is_first = subtask->has_slot && subtask->step == 0 && subtask->outcome.tries.attempts == 0;
    return is_first ? subtask->started_ms - subtask->brief->started_ms : -1;
}

void subtask_open(struct session *session, struct brief *brief, const struct claimed_subtask *entry,
                  const struct grant *grant, struct subtask **claimed) {
    struct subtask *subtask = alloc_resize(NULL, 1, sizeof *subtask + entry->item.length);
    *subtask = (struct subtask){
        .session = session,
        .brief = brief,
        .index = entry->index,
        .outcome = {.tries = entry->tries},
        .site = grant->site,
        .pool = grant->pool,
        .has_slot = grant->pool != NULL,
        .suspicion = tries_suspicion(entry->tries),
        .started_ms = clock_monotonic_ms(),
        .step = entry->step,
    };
    if (entry->item.data)
        subtask->item =
            (struct span){memcpy(subtask->item_bytes, entry->item.data, entry->item.length), entry->item.length};
    DL_APPEND2(brief->subtasks, subtask, prev_of_brief, next_of_brief);
    brief->holds++;
    subtask->site->users++;
    if (subtask->pool) subtask->pool->users++;
    session->worker->tolerance -= subtask->suspicion;
    meter_note_claim(session->meter, subtask->site->name, waited_ms(subtask));
    if (subtask->has_slot)
        DL_APPEND(*claimed, subtask);
    else
        fail_at_gate(subtask, grant->held_for_ms);
}

int subtask_compare(const struct subtask *a, const struct subtask *b) {
    if (a->brief != b->brief) return a->brief->sequence < b->brief->sequence ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void subtasks_enqueue(struct worker *worker, struct subtask *claimed) {
    DL_SORT(claimed, subtask_compare);
    for (const struct subtask *subtask = claimed; subtask; subtask = subtask->next) worker->claimed_count++;
    DL_CONCAT(worker->claimed, claimed);
}

static void dequeue(struct subtask *subtask) {
    DL_DELETE(subtask->session->worker->claimed, subtask);
    subtask->session->worker->claimed_count--;
}

void subtasks_start_some(struct worker *worker) {
    for (int i = 0; i < STARTS_A_TURN && worker->claimed; i++) {
        struct subtask *subtask = worker->claimed;
        dequeue(subtask);
        if (!subtask->site->endpoint || (!subtask->brief->plan && !ref_is_delivery(subtask->brief->ref))) {
            decline(subtask);
        } else {
            open_fetch(subtask);
            call(subtask);
        }
    }
    if (worker->claimed) worker_wake(worker);
}

void subtask_interrupt(struct subtask *subtask) {
    subtask->is_interrupted = true;
    if (subtask->phase == PHASE_JUDGING || subtask->phase == PHASE_REPORTING) return;
    if (subtask->phase == PHASE_CLAIMED) {
        dequeue(subtask);
        gate_return(subtask->site->gate, 1);
    }
    if (subtask->phase == PHASE_CALLING) gate_leave(subtask->site->gate, &subtask->pass, HEALTH_UNKNOWN, 0, 0);
    if (subtask->phase == PHASE_AWAITING_PERMIT) stop_awaiting(subtask);
    if (subtask->phase == PHASE_RESTING) timer_stop(subtask->rest);
    finish(subtask, OUTCOME_AGAIN);
}

void subtask_abandon(struct subtask *subtask) {
    subtask->is_unwanted = true;
    subtask_interrupt(subtask);
    settler_reconsider(subtask);
}

void subtask_void(struct subtask *subtask) {
    subtask->is_void = true;
    subtask_abandon(subtask);
}

void subtask_discard_outcome(struct subtask *subtask) {
    if (subtask->fetch) fetch_close(subtask->fetch);
    subtask->fetch = NULL;
    subtask->outcome =
        (struct outcome){.kind = OUTCOME_AGAIN, .tries = subtask->outcome.tries, .mark = subtask->outcome.mark};
}

void subtask_free(struct subtask *subtask) {
    struct session *session = subtask->session;
    if (subtask->fetch) fetch_close(subtask->fetch);
    timer_close(subtask->rest);
    session->worker->tolerance += subtask->suspicion;
    if (subtask->suspicion) session_look_for_work(session); /* Another suspect may be waiting its turn. */
    if (subtask->pool) subtask->pool->users--;
    subtask->site->users--;
    DL_DELETE2(subtask->brief->subtasks, subtask, prev_of_brief, next_of_brief);
    briefs_release(&session->briefs, subtask->brief);
    free(subtask->failure);
    free(subtask);
}
