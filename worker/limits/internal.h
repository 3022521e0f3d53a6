/* internal.h: what the files of this folder share.
 *
 *   gate.c       permits and outcomes, as the worker sees them
 *   exchange.c   when a gate must speak to its controller, what it says, and what it makes of the reply
 *   home.c       one shard's calls: whatever gathers during one goes in the next
 *   gates.c      the gates by name */
#pragma once

#include <uthash.h>

#include "common/base/timer.h"
#include "worker/limits/streak.h"

struct home {
    struct gates *gates;
    struct shard *shard;
    struct timer *send_timer;
    struct timer *patience_timer;
    struct gate *queued; /* For the next call. */
    struct gate *sent;   /* In the call in flight, in its order. */
    bool calling;
    bool needs_listing; /* Of the endpoints under a hold. */
    bool listing;
    bool unreachable;
    int64_t grace_until_ms; /* Until then a failed call means only that the shard has yet to connect. */
};

struct gates {
    struct store *store;
    const char *worker_id;
    void (*on_change)(void *owner);
    struct gate *by_name;
    struct home *homes;
    int home_count;
};

struct pending_case {
    struct pending_case *prev, *next;
    char flags; /* enum gate_case */
    judgement_fn *done;
    void *ctx;
};

/* What the controller last said. */
struct gate_view {
    enum hold hold;
    int64_t hold_until_ms;
    bool listed;
    int limit;
    int held; /* This worker's permits, as Redis has them. */
    int64_t reuse_until_ms;
    int64_t ask_again_ms; /* After a grant that fell short, else 0. */
};

/* What the report in flight said. */
struct gate_sent {
    int held, wanted, cases;
    bool in_doubt;
    int64_t retry_after_end_ms;
};

struct gate {
    char *name;
    UT_hash_handle hh;
    struct home *home;
    struct gate_settings settings;
    bool open; /* A closed gate stays while it has something to report or to remember. */
    void *owner;

    /* A permit is spare, then lent to the owner, then in flight. */
    int spare, lent, in_flight;
    int wanted;
    enum probe_report probe;
    const struct gate_pass *probe_pass;

    struct gate_view view;
    bool in_doubt; /* The view may be out of date. */

    /* For the next report. */
    bool urgent;
    struct gate_outcomes outcomes;
    struct streak streak;
    bool streak_reported;       /* So the next response should be reported at once, to end it. */
    int64_t newest_setback_us;  /* The start of the newest request that failed or was throttled. */
    int64_t retry_after_end_ms; /* Kept until the controller has it. */
    struct pending_case *cases; /* Oldest first. */

    enum { GATE_IDLE, GATE_QUEUED, GATE_SENT } place;
    struct gate *prev, *next;
    struct gate_sent sent;

    struct timer *due_timer;
    struct timer *offer_timer;
    struct timer *sweep_timer;
    int turns_to_sweep;
    bool asked; /* Since the last offer. */
};

static inline int gate_held(const struct gate *gate) { return gate->spare + gate->lent + gate->in_flight; }

/* gate.c */
/* Whether Redis keeps count of its permits. */
bool gate_is_counted(const struct gate *gate);
bool gate_grants_locally(const struct gate *gate, int64_t now_ms);
void gate_give_back(struct gate *gate, int permits);

/* exchange.c */
void exchange_open(struct gate *gate);
void exchange_close(struct gate *gate);
/* Call after any change to a gate. */
void exchange_schedule(struct gate *gate);
/* Something may have changed in Redis. */
void exchange_doubt(struct gate *gate);
/* Has the owner ask again, at the loop's next turn. */
void exchange_offer_soon(struct gate *gate);
void exchange_add_report(struct gate *gate, struct redis_command *command);
/* Runs the owner's callbacks. */
void exchange_take_grant(struct gate *gate, const struct gate_grant *grant);
void exchange_lost(struct gate *gate);

/* home.c */
void home_open(struct home *home, struct gates *gates, struct shard *shard);
void home_close(struct home *home);
void home_enqueue(struct home *home, struct gate *gate);
void home_list_holds(struct home *home);

/* gates.c */
/* Makes a closed gate if there is none. */
struct gate *gates_find(struct gates *gates, struct span name);
void gates_forget(struct gates *gates, struct gate *gate);
