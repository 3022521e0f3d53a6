/* gate.h: a worker's side of each endpoint's fleet-wide controller: concurrency, rate, pauses, the circuit breaker and
 * the retry budget. The state lives in the endpoint's home shard. Every request needs a permit; for an endpoint that is
 * healthy and has no limit, permits cost no round trip. Loop thread only. No callback runs inside a call made here. */
#pragma once

#include "common/model/config.h"
#include "common/store/store.h"
#include "worker/http/health.h"

struct gates;
struct gate;

/* Borrows `store` and `worker_id`. `on_change` gets a gate's `owner` when asking that gate again may give more. */
struct gates *gates_open(struct store *store, const char *worker_id, void (*on_change)(void *owner));
/* The worker holds a lease on this shard, for the first time or again: permits and holds there are brought in step. */
void gates_resume(struct gates *gates, int shard);
/* Passes on a NOTICE_GATE. */
void gates_notice(struct gates *gates, int shard, struct span lines);
/* Notices from this shard may have been missed: call it each time the subscription is made. */
void gates_recheck(struct gates *gates, int shard);
/* After the store is closed. Frees every gate. */
void gates_close(struct gates *gates);

/* One gate for each endpoint name. Both copy what they need from `endpoint`. */
struct gate *gate_open(struct gates *gates, const struct endpoint *endpoint, void *owner);
void gate_configure(struct gate *gate, const struct endpoint *endpoint);
/* Once it has no request in flight and no judgement pending. */
void gate_close(struct gate *gate);

struct gate_offer {
    int permits;         /* Now the caller's: each goes to gate_enter or gate_return. */
    bool down;           /* The breaker is open and `when_down` is `fail`: fail what waits with `circuit_open`. */
    int64_t held_for_ms; /* What is left of a Retry-After pause: fail what waits and is due before then. */
};

/* Gives up to `wanted` permits that are at hand. If that is fewer, it sends for the rest, and `on_change` follows.
 * Permits that arrive and are not taken by the end of the loop's next turn go back by themselves.
 * Asking for 0 only looks. */
struct gate_offer gate_ask(struct gate *gate, int wanted);
void gate_return(struct gate *gate, int permits);

/* One request in flight. The caller provides the memory, and leaves the fields to the gate. */
struct gate_pass {
    struct gate_pass *prev, *next;
    int64_t started_us;
    int failures_behind;
    bool first_try;
};

/* Spends a permit on a request. `first_try` is false for a retry. */
void gate_enter(struct gate *gate, struct gate_pass *pass, bool first_try);
/* The request is over. `retry_after_ms` pauses the endpoint on every worker. */
void gate_leave(struct gate *gate, struct gate_pass *pass, enum health health, int64_t latency_us,
                int64_t retry_after_ms);

enum judgement {
    JUDGED_RETRY,   /* Try again; the failed attempt counts against `retries`. */
    JUDGED_EXCUSED, /* Try again; it does not count: an adaptive limit overshot, or `when_down` is `wait`. */
    JUDGED_FINAL,   /* No retries are left. */
    JUDGED_NO_BUDGET,
};
typedef void judgement_fn(void *ctx, enum judgement judgement);

/* After gate_leave, for a retryable failure. `done` runs exactly once, and soon, even if the home shard is down.
 * `paced` says that the response had a Retry-After, so that its retry needs no budget. */
void gate_judge(struct gate *gate, enum health health, bool has_retries, bool paced, judgement_fn *done, void *ctx);
