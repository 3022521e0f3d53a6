#include "worker/attempts.h"

#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/token.h"
#include "common/model/units.h"
#include "worker/backoff.h"
#include "worker/session.h"

enum { STARVED_REST_MS = 50 };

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

void attempts_use_permits(struct site *site) {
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
            subtask_fail_at_gate(subtask, offer.down ? 0 : offer.held_for_ms);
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
    attempts_use_permits(subtask->site);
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
        subtask_fail(subtask, report->failure, remark);
        free(remark);
    } else if (report->pages > 0) {
        rest(subtask, delay_ms);
    } else {
        subtask->outcome.delay_ms = delay_ms;
        subtask_finish(subtask, OUTCOME_AGAIN);
    }
}

static void on_judged(void *ctx, enum judgement judgement) {
    struct subtask *subtask = ctx;
    struct tries *tries = &subtask->outcome.tries;
    const struct endpoint *endpoint = subtask->site->endpoint;
    if (subtask->is_interrupted || (!endpoint && judgement != JUDGED_FINAL)) {
        subtask_finish(subtask, OUTCOME_AGAIN);
    } else if (judgement == JUDGED_NO_BUDGET) {
        subtask_fail(subtask, subtask->report->failure, "not retried: the endpoint's retry budget is spent");
    } else if (judgement == JUDGED_FINAL) {
        char *remark = tries->attempts > 1 ? text_format("after %d attempts", tries->attempts) : NULL;
        subtask_fail(subtask, subtask->report->failure, remark);
        free(remark);
    } else {
        tries->retries_spent += judgement == JUDGED_RETRY;
        retry(subtask, endpoint);
    }
}

static void on_failure(struct subtask *subtask, const struct fetch_report *report) {
    const struct endpoint *endpoint = subtask->site->endpoint;
    if (!report->retryable) {
        subtask_fail(subtask, report->failure, NULL);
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
        subtask_finish(subtask, OUTCOME_ANSWER);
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
        subtask_finish(subtask, OUTCOME_AGAIN);
        return;
    }
    struct failure failure;
    failure_set(&failure, FAILURE_BAD_REQUEST, "this worker's release cannot read the task's type: upgrade the worker");
    subtask_fail(subtask, &failure, NULL);
}

void attempts_begin(struct subtask *subtask) {
    if (!subtask->site->endpoint || (!subtask->brief->plan && !ref_is_delivery(subtask->brief->ref))) {
        decline(subtask);
    } else {
        open_fetch(subtask);
        call(subtask);
    }
}

void attempts_stop(struct subtask *subtask) {
    if (subtask->phase == PHASE_CALLING) gate_leave(subtask->site->gate, &subtask->pass, HEALTH_UNKNOWN, 0, 0);
    if (subtask->phase == PHASE_AWAITING_PERMIT) stop_awaiting(subtask);
    if (subtask->phase == PHASE_RESTING) timer_stop(subtask->rest);
}
