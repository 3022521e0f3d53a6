/* subtask.h: one claimed subtask, from its first request to its outcome, which the settler then reports.
 *
 *   CLAIMED
 *      |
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
struct worker;

enum subtask_phase {
    PHASE_CLAIMED,
    PHASE_CALLING,
    PHASE_JUDGING,
    PHASE_RESTING,
    PHASE_AWAITING_PERMIT,
    PHASE_REPORTING
};

struct subtask {
    struct subtask *prev, *next; /* Claimed, awaiting a permit, or in one of the settler's lists. */
    struct subtask *prev_of_brief, *next_of_brief;
    struct session *session;
    struct brief *brief;
    uint32_t index;
    struct outcome outcome;
    bool is_unwanted;       /* Its task has closed: whatever it has is thrown away. */
    bool is_void;           /* Redis no longer has the claim, so it is not reported at all. */
    struct subtask **queue; /* The settler's list that it waits in, or NULL. */

    /* The rest belongs to subtask.c and attempts.c. */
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
    int64_t paced_ms; /* When the pace let it start, or 0. */
    char idempotency_key[64];
    int step;
    struct span item;
    char item_bytes[];
};

/* What each subtask of a claim was promised. */
struct grant {
    struct site *site;
    struct pool *pool;   /* It has a slot there, and a permit. With NULL it fails at once: */
    int64_t held_for_ms; /* for a Retry-After past its deadline or, if this is 0, for an open breaker. */
};

/* Appends it to `claimed`, unless it fails at once. Pass that list to lineup_add. */
void subtask_open(struct session *session, struct brief *brief, const struct claimed_subtask *entry,
                  const struct grant *grant, struct subtask **claimed);

/* Orders one session's subtasks by task, the first claimed first, and then by index. */
int subtask_compare(const struct subtask *a, const struct subtask *b);

/* These three free its slot, and pass it to the settler. */
void subtask_finish(struct subtask *subtask, enum outcome_kind kind);
/* `remark`, if not NULL, says why there is no further attempt. */
void subtask_fail(struct subtask *subtask, const struct failure *cause, const char *remark);
/* For one that its gate will not let start: see struct grant. */
void subtask_fail_at_gate(struct subtask *subtask, int64_t held_for_ms);

/* Stops one that has no outcome yet. It goes back to its queue, and has spent nothing. */
void subtask_interrupt(struct subtask *subtask);
/* Interrupts it, and throws away any outcome that it has. */
void subtask_abandon(struct subtask *subtask);
/* Abandons it, and tells Redis nothing. */
void subtask_void(struct subtask *subtask);

/* For the settler: frees its answer, and makes its outcome a plain hand-back. */
void subtask_discard_outcome(struct subtask *subtask);
void subtask_free(struct subtask *subtask);
