/* session.h: a worker's standing in one shard. Loop thread only.
 *
 * One lease covers all its claims, renewed on a connection of its own so that no large answer can delay it. Whenever
 * a reply may have been lost, it stops claiming and settling until a resume has made both sides agree again. */
#pragma once

#include "common/engine/trouble.h"
#include "worker/briefs.h"
#include "worker/claimer.h"
#include "worker/meter.h"
#include "worker/settler.h"
#include "worker/worker.h"

enum session_state {
    SESSION_IN_DOUBT, /* It resumes once nothing is in flight. */
    SESSION_RESUMING,
    SESSION_ACTIVE,
    SESSION_LEAVING,
    SESSION_LEFT,
};

struct session {
    struct worker *worker;
    int index;
    struct shard *shard;
    struct holder holder;
    enum session_state state;
    bool was_resumed, is_listening;
    struct briefs briefs;
    struct claimer claimer;
    struct settler settler;
    struct meter *meter;

    /* The rest is session.c's. */
    bool doubt_returned;       /* While resuming. */
    struct subtask **resuming; /* In the order of the claims sent. */
    size_t resuming_count;
    struct timer *pause; /* Set after a failure. */
    struct trouble trouble;
    struct shard *lease_link;
    struct timer *heartbeat;
    bool is_renewing, owes_renewal;
    int64_t active_at_ms;
};

struct session *session_open(struct worker *worker, int shard);
/* After the store is closed. Frees the subtasks that are left. */
void session_close(struct session *session);

/* Sends whatever has gathered. */
void session_take_turn(struct session *session);
void session_request_resume(struct session *session);
/* Asks Redis which endpoints have work, instead of waiting for the next heartbeat to tell. */
void session_look_for_work(struct session *session);
/* A command of the session's has failed, and may or may not have run. */
void session_note_failure(struct session *session, const struct error *failure);
void session_note_success(struct session *session);
/* Interrupts the subtasks that have no outcome yet. */
void session_hand_back(struct session *session);
bool session_has_left(const struct session *session);
