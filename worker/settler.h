/* settler.h: reports finished subtasks to their shard, and frees them once Redis has taken the report.
 * Whatever finishes during one round trip goes into the next. Loop thread only.
 *
 * A Redis over `maxmemory` refuses answers and nothing else. The worker then keeps its answers, claims no more, and
 * offers them again every so often, while failures and hand-backs go on. */
#pragma once

#include "common/base/error.h"
#include "common/engine/trouble.h"

struct session;
struct subtask;

struct settler {
    struct subtask *to_stage, *answers, *others;
    int waiting_count, staging_count;
    bool completes_a_task; /* Of some task that has a report waiting, this worker has nothing left to run. */
    struct timer *linger;  /* Set while the oldest report may wait for its task's others. */
    struct subtask *in_flight;
    struct timer *full_pause; /* Set while Redis is known to be full. */
    struct trouble fullness;
};

/* Takes a subtask that has its outcome. */
void settler_add(struct subtask *subtask);
/* The subtask has become unwanted. If it waits here, its answer is freed now. */
void settler_reconsider(struct subtask *subtask);
void settler_send(struct session *session);

/* False while Redis is full or reports are piling up: more claims would only add to that. */
bool settler_has_room(const struct session *session);
/* What came of any write that a full Redis would refuse. */
void settler_note_room(struct session *session);
void settler_note_failure(struct session *session, const struct error *failure);
