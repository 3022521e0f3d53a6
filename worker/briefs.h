/* briefs.h: what a worker knows of each task that it holds subtasks of, kept once however many those are.
 * Loop thread only. */
#pragma once

#include <uthash.h>

#include "common/model/plan.h"
#include "common/store/claims.h"

struct subtask;

struct brief {
    struct span ref, query, traceparent; /* Owned by the brief. */
    struct plan *plan;                   /* NULL for a delivery, and if this release cannot read it. */
    uint64_t sequence;                   /* Rises with each new brief. */
    uint32_t plain_count;
    int round;
    int64_t started_ms, due_ms; /* By clock_monotonic_ms. */

    struct subtask *subtasks;
    int unfinished_count; /* Those of them that have no outcome yet. */
    int holds;
    UT_hash_handle hh;
    char bytes[];
};

/* One shard's. `{0}` is empty. */
struct briefs {
    struct brief *by_ref;
    uint64_t made_count;
    int large_count;
    struct known_plan *plans;
};

/* Finds or makes the task's brief, with a hold that the caller releases. */
struct brief *briefs_add(struct briefs *briefs, const struct claimed_task *task);
struct brief *briefs_find(const struct briefs *briefs, struct span ref);
void briefs_release(struct briefs *briefs, struct brief *brief);
/* Once every hold is released. */
void briefs_close(struct briefs *briefs);

/* So that a large query is not sent with every claim: holds the briefs that have one, and appends their refs as lines.
 * Pass the same lines to briefs_release_listed. */
void briefs_hold_large(struct briefs *briefs, struct buffer *refs);
void briefs_release_listed(struct briefs *briefs, struct span refs);
