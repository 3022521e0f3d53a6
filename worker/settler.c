#include "worker/settler.h"

#include <utlist.h>

#include "worker/session.h"
#include "worker/subtask.h"

enum {
    MAX_REPORTS = 384, /* In one call. */
    ENOUGH_REPORTS = 256,
    ENOUGH_BYTES = 1024 * 1024,
    MAX_STAGING = 16,
    LINGER_MS = 2,
    BUSY_LINGER_MS = 10,
    ENOUGH_WAITING = 4 * ENOUGH_REPORTS,
    FULL_PAUSE_MS = 250,
};

static const char WHAT[] = "store answers";

static bool is_staged(const struct outcome *outcome) {
    return outcome->staged_answer.length && (outcome->staged_run.length || !outcome->run.length);
}

void settler_add(struct subtask *subtask) {
    struct worker *worker = subtask->session->worker;
    struct settler *settler = &subtask->session->settler;
    const struct outcome *outcome = &subtask->outcome;
    if (subtask->is_unwanted) subtask_discard_outcome(subtask);
    if (outcome_needs_staging(outcome) && !is_staged(outcome))
        subtask->queue = &settler->to_stage;
    else
        subtask->queue = outcome->kind == OUTCOME_ANSWER ? &settler->answers : &settler->others;
    DL_APPEND(*subtask->queue, subtask);
    if (settler->waiting_count++ == 0) timer_set(settler->linger, worker->claimed ? BUSY_LINGER_MS : LINGER_MS);
    settler->completes_a_task |= subtask->brief->unfinished_count == 0;
    worker_wake(worker);
}

static struct subtask *take(struct subtask **queue, struct subtask *subtask) {
    DL_DELETE(*queue, subtask);
    subtask->queue = NULL;
    subtask->session->settler.waiting_count--;
    return subtask;
}

void settler_reconsider(struct subtask *subtask) {
    if (subtask->queue) settler_add(take(subtask->queue, subtask));
}

bool settler_has_room(const struct session *session) {
    return !timer_is_set(session->settler.full_pause) && session->settler.waiting_count < ENOUGH_WAITING;
}

void settler_note_room(struct session *session) {
    trouble_clear(&session->settler.fullness, WHAT);
    session_note_success(session);
}

void settler_note_failure(struct session *session, const struct error *failure) {
    if (failure->kind != ERROR_FULL) {
        session_note_failure(session, failure);
        return;
    }
    trouble_note(&session->settler.fullness, WHAT, failure);
    timer_set(session->settler.full_pause, FULL_PAUSE_MS);
}

static void on_staged(void *ctx, const struct error *failure) {
    struct subtask *subtask = ctx;
    struct outcome *outcome = &subtask->outcome;
    subtask->session->settler.staging_count--;
    if (failure) {
        *(outcome->staged_run.length ? &outcome->staged_run : &outcome->staged_answer) = (struct staged){0};
        settler_note_failure(subtask->session, failure);
    }
    settler_add(subtask);
}

/* The answer, or the run once the answer is there. */
static void stage(struct session *session, struct subtask *subtask) {
    struct outcome *outcome = &subtask->outcome;
    session->settler.staging_count++;
    if (outcome->staged_answer.length)
        stage_upload(session->shard, outcome->run, &outcome->staged_run, on_staged, subtask);
    else
        stage_upload(session->shard, outcome->answer, &outcome->staged_answer, on_staged, subtask);
}

static void on_settled(void *ctx, const redisReply *reply, const struct error *failure) {
    struct session *session = ctx;
    bool was_taken = !failure && settlement_was_taken(reply);
    if (failure)
        settler_note_failure(session, failure);
    else if (!was_taken)
        session_request_resume(session);

    struct subtask *reported = session->settler.in_flight;
    session->settler.in_flight = NULL;
    bool stored_answers = false;
    for (struct subtask *subtask = reported, *next; subtask; subtask = next) {
        next = subtask->next;
        if (!was_taken) {
            settler_add(subtask);
            continue;
        }
        stored_answers |= subtask->outcome.kind == OUTCOME_ANSWER;
        if (subtask->outcome.delay_ms)
            member_upkeep_within(session->worker->member, session->index, subtask->outcome.delay_ms);
        subtask_free(subtask);
    }
    if (stored_answers) settler_note_room(session);
    worker_wake(session->worker);
}

/* Returns whether the batch brings answers. */
static bool gather_batch(struct settler *settler, bool is_full) {
    size_t bytes = 0;
    bool brings_answers = false;
    for (int count = 0; count < MAX_REPORTS && bytes < ENOUGH_BYTES; count++) {
        struct subtask **queue = settler->others || is_full ? &settler->others : &settler->answers;
        if (!*queue) break;
        struct subtask *subtask = take(queue, *queue);
        if (subtask->is_void) {
            subtask_free(subtask);
            continue;
        }
        DL_APPEND(settler->in_flight, subtask);
        brings_answers |= subtask->outcome.kind == OUTCOME_ANSWER;
        if (!outcome_needs_staging(&subtask->outcome)) bytes += subtask->outcome.answer.length;
    }
    return brings_answers;
}

/* A fuller batch costs Redis less. No task is kept waiting, unless the worker has more to start than it can at once. */
static bool is_worth_waiting(const struct session *session) {
    const struct settler *settler = &session->settler;
    return timer_is_set(settler->linger) && settler->waiting_count < ENOUGH_REPORTS &&
           (!settler->completes_a_task || session->worker->claimed);
}

void settler_send(struct session *session) {
    struct settler *settler = &session->settler;
    bool is_full = timer_is_set(settler->full_pause);
    while (!is_full && settler->to_stage && settler->staging_count < MAX_STAGING)
        stage(session, take(&settler->to_stage, settler->to_stage));
    if (settler->in_flight || is_worth_waiting(session)) return;

    int waiting_before = settler->waiting_count;
    timer_stop(settler->linger);
    settler->completes_a_task = false;
    bool brings_answers = gather_batch(settler, is_full);
    if (!settler->in_flight) {
        if (settler->waiting_count < waiting_before) worker_wake(session->worker);
        return;
    }
    DL_SORT(settler->in_flight, subtask_compare);
    struct settlement settlement = settlement_start(session->shard, session->holder, brings_answers);
    for (struct subtask *subtask = settler->in_flight; subtask; subtask = subtask->next)
        settlement_add(&settlement, subtask->brief->ref, subtask->index, &subtask->outcome);
    settlement_send(session->shard, &settlement, on_settled, session);
}
