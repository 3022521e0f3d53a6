/* gates.h: an operator's view of each endpoint's fleet-wide controller. Needs a blocking store. */
#pragma once

#include "common/model/endpoint.h"
#include "common/store/store.h"

/* What keeps requests from starting. Where several apply, it is the first of these. */
enum hold {
    HOLD_NONE,
    HOLD_PAUSED,      /* By hand. */
    HOLD_RETRY_AFTER, /* At the endpoint's own request. */
    HOLD_BREAKER,
    HOLD_PROBE, /* The breaker is open, and a probe has just left. */
    HOLD_RAMP,  /* The endpoint is back, and its concurrency is still doubling. */
    HOLD_CONCURRENCY,
    HOLD_RATE,
};

/* "none", "paused", "retry_after", "breaker", "probe", "ramp", "concurrency" or "rate". */
const char *hold_name(enum hold hold);
enum hold hold_parse(struct span name);

enum breaker_state { BREAKER_CLOSED, BREAKER_OPEN, BREAKER_PROBING };

/* "closed", "open" or "probing". */
const char *breaker_state_name(enum breaker_state state);

struct gate_status {
    int limit;       /* The concurrency in force: fixed, adaptive or ramping. 0 is unlimited. */
    int permits_out; /* Counted only under a concurrency limit or a hold. */
    enum breaker_state breaker;
    int64_t probe_in_ms; /* While the breaker is open. */
    bool paused;
    int64_t held_for_ms; /* What is left of a Retry-After pause. */
    enum hold hold;      /* HOLD_RAMP, HOLD_CONCURRENCY and HOLD_RATE appear only while a worker waits on them. */
};

/* Fills one status for each of `count` endpoints. Those whose home shard fails are zeroed, and the result is false. */
bool gates_read(struct store *store, const struct endpoint *endpoints, size_t count, struct gate_status *statuses,
                struct error *err);

/* A pause outlives config changes. Resuming also ends a Retry-After pause and lets an open breaker probe at once.
 * Neither checks the name against the config. `was_paused` may be NULL. */
bool gates_set_paused(struct store *store, const char *endpoint, bool paused, bool *was_paused, struct error *err);
