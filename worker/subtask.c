#include "worker/subtask.h"

#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/model/units.h"
#include "worker/attempts.h"
#include "worker/lineup.h"
#include "worker/session.h"

enum { LOG_QUIET_MS = 5000 };

void subtask_finish(struct subtask *subtask, enum outcome_kind kind) {
    struct outcome *outcome = &subtask->outcome;
    outcome->kind = kind;
    outcome->mark.attempts = outcome->tries.attempts;
    outcome->mark.round = subtask->brief->round;
    outcome->mark.started_ms = subtask->started_ms - subtask->brief->started_ms;
    outcome->mark.duration_ms = clock_monotonic_ms() - subtask->started_ms;
    pace_end(&subtask->session->worker->pace, subtask->paced_ms);
    if (subtask->has_slot) site_hold_slots(subtask->site, subtask->pool, -1);
    subtask->has_slot = false;
    subtask->phase = PHASE_REPORTING;
    subtask->brief->unfinished_count--;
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

void subtask_fail(struct subtask *subtask, const struct failure *cause, const char *remark) {
    struct failure *failure = subtask->failure = NEW(struct failure);
    *failure = *cause;
    if (remark) {
        struct failure remarked;
        failure_set(&remarked, cause->code, "%s (%s)", cause->message, remark);
        memcpy(failure->message, remarked.message, sizeof failure->message);
    }
    subtask->outcome.failure = failure;
    log_failure(subtask);
    subtask_finish(subtask, OUTCOME_FAILED);
}

void subtask_fail_at_gate(struct subtask *subtask, int64_t held_for_ms) {
    struct failure failure;
    if (held_for_ms)
        failure_set(&failure, FAILURE_DEADLINE,
                    "the endpoint's Retry-After holds it for another %s, which is past the task's deadline",
                    duration_format(held_for_ms).text);
    else
        failure_set(&failure, FAILURE_CIRCUIT_OPEN,
                    "the endpoint has been failing, so its circuit breaker is open; it is probed until it recovers");
    subtask_fail(subtask, &failure, NULL);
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
    brief->unfinished_count++;
    subtask->site->users++;
    if (subtask->pool) subtask->pool->users++;
    session->worker->tolerance -= subtask->suspicion;
    meter_note_claim(session->meter, subtask->site->name, waited_ms(subtask));
    if (subtask->has_slot)
        DL_APPEND(*claimed, subtask);
    else
        subtask_fail_at_gate(subtask, grant->held_for_ms);
}

int subtask_compare(const struct subtask *a, const struct subtask *b) {
    if (a->brief != b->brief) return a->brief->sequence < b->brief->sequence ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void subtask_interrupt(struct subtask *subtask) {
    subtask->is_interrupted = true;
    if (subtask->phase == PHASE_JUDGING || subtask->phase == PHASE_REPORTING) return;
    if (subtask->phase == PHASE_CLAIMED) {
        lineup_remove(subtask);
        gate_return(subtask->site->gate, 1);
    }
    attempts_stop(subtask);
    subtask_finish(subtask, OUTCOME_AGAIN);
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
