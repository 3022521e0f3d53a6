/* subtask.h: one claimed subtask, from its first request to its outcome, which the settler then reports.
 *
 *   CALLING ---- answer, or final failure ---------------------------------> REPORTING
 *      | ^  \--- retryable failure --> JUDGING -- back to Redis, or final --/
 *      | |                                | a later page is retried here
 *      | +-- AWAITING_PERMIT <-- RESTING <+
 *      +-------^ another page
 *
 * Only the settler frees one, so the other calls here are safe inside a walk over subtasks. Loop thread only. */
#pragma once

#include "common/base/timer.h"
#include "common/store/settlement.h"
#include "worker/roster.h"

struct brief;
struct session;

enum subtask_phase { PHASE_CALLING, PHASE_JUDGING, PHASE_RESTING, PHASE_AWAITING_PERMIT, PHASE_REPORTING };

struct subtask {
    struct subtask *prev, *next; /* Awaiting a permit, or in one of the settler's lists. */
    struct subtask *prev_of_brief, *next_of_brief;
    struct session *session;
    struct brief *brief;
    uint32_t index;
    struct outcome outcome;
    bool is_unwanted;       /* Its task has closed: whatever it has is thrown away. */
    bool is_void;           /* Redis no longer has the claim, so it is not reported at all. */
    struct subtask **queue; /* The settler's list that it waits in, or NULL. */

    /* The rest is subtask.c's. */
    enum subtask_phase phase;
    bool is_interrupted;
    struct site *site;
    struct pool *pool; /* NULL if it never had a slot. */
    bool has_slot;
    int suspicion;
    struct fetch *fetch;
    const struct fetch_report *report; /* The last. */
    struct gate_pass pass;
    struct timer *rest;
    struct failure *failure;
    int64_t started_ms;
    char idempotency_key[64];
    char item[];
};

/* What each subtask of a claim was promised. */
struct grant {
    struct site *site;
    struct pool *pool;   /* It has a slot there, and a permit. With NULL it fails at once: */
    int64_t held_for_ms; /* for a Retry-After past its deadline or, if this is 0, for an open breaker. */
};

void subtask_start(struct session *session, struct brief *brief, const struct claimed_subtask *claimed,
                   const struct grant *grant);
/* The site's gate may have permits for the subtasks that await one. */
void subtasks_use_permits(struct site *site);

/* Stops one that has no outcome yet. It goes back to its queue, and has spent nothing. */
void subtask_interrupt(struct subtask *subtask);
/* Interrupts it, and throws away any outcome that it has. */
void subtask_abandon(struct subtask *subtask);
/* Abandons it, and tells Redis nothing. */
void subtask_void(struct subtask *subtask);

/* For the settler: frees its answer, and makes its outcome a plain hand-back. */
void subtask_discard_outcome(struct subtask *subtask);
void subtask_free(struct subtask *subtask);
