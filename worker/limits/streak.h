/* streak.h: finds one worker's failures "in a row" for the circuit breaker. Pure: times are arguments.
 *
 * Quick failures overtake slow successes, so in the order of their ends a burst against an endpoint that fails now
 * and then looks like an outage. The order that counts is that of their starts: a failure waits on the request that
 * started before it, is counted if that one fails too, and is forgotten if it gets a response. */
#pragma once

#include "common/store/gate_sync.h"
#include "worker/limits/gate.h"

/* `{0}` is an empty one. Times are those at which requests started, and no two are equal. */
struct streak {
    struct gate_pass *passes; /* In flight, oldest first. */
    int64_t newest_us;
    int64_t responded_us;
    int64_t failed_us;
    int failures; /* Counted, and not yet taken. */
    bool has_new_response;
};

void streak_start(struct streak *streak, struct gate_pass *pass, int64_t now_us);
/* The three ways for a request to end. A run of `threshold` failures waits on nothing. */
void streak_responded(struct streak *streak, struct gate_pass *pass);
void streak_failed(struct streak *streak, struct gate_pass *pass, int threshold);
void streak_skip(struct streak *streak, struct gate_pass *pass, int threshold);

/* How many requests in flight started before `started_us`. */
int streak_count_older(const struct streak *streak, int64_t started_us);
/* What has been learnt since it was last taken. */
struct gate_evidence streak_take(struct streak *streak, int64_t now_us);
