/* worker.h: the state that a worker's parts share. Loop thread only.
 *
 *   session   its standing in one shard: lease, resume, leaving
 *   claimer   takes subtasks from that shard's queues, as pools and gates have room
 *   subtask   one of those, from its claim to its outcome
 *   lineup    starts them, at a pace
 *   attempts  makes a subtask's requests, and decides what follows each
 *   settler   reports outcomes to that shard, in batches
 *   meter     reports latency and other measurements to that shard
 *
 * Nothing is sent to Redis from where it is decided. A part calls worker_wake, and once the I/O at hand is handled,
 * each session sends whatever has gathered. That batches under load and adds no wait when idle. */
#pragma once

#include "common/base/timer.h"
#include "common/daemon/member.h"
#include "worker/pace.h"
#include "worker/roster.h"

struct worker_settings {
    struct flag_values pools;
    int64_t grace_ms;
    int64_t max_buffered_bytes;
};

enum worker_phase {
    WORKER_WORKING,
    WORKER_DRAINING,     /* Claims nothing new, and finishes what it has. */
    WORKER_HANDING_BACK, /* Gives up what is still running. */
};

struct session;

struct worker {
    struct lifecycle *life;
    const struct worker_settings *settings;
    struct member *member;
    struct roster roster;
    struct session **sessions; /* One for each shard. */
    int first_to_claim;        /* Sessions take turns, so that none starves another of slots or permits. */
    struct subtask *claimed;   /* They have a slot and a permit, and start within a few turns. */
    int claimed_count;
    struct pace pace;
    int tolerance; /* What is left of FULL_TOLERANCE. */
    enum worker_phase phase;
    struct buffer missing_secrets; /* JSON strings, with commas between. */
    bool is_ready;
    struct timer *turn, *phase_limit;
};

/* Borrows its arguments. */
void worker_open(struct worker *worker, struct lifecycle *life, const struct store_address *address,
                 const struct worker_settings *settings);
/* Something has become possible: a claim, a settlement or leaving. */
static inline void worker_wake(struct worker *worker) { timer_set_within(worker->turn, 0); }
/* Both end in lifecycle_finish. */
void worker_drain(struct worker *worker);
void worker_hand_back(struct worker *worker);
void worker_close(struct worker *worker);
