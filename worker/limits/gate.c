#include "worker/limits/gate.h"

#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "worker/limits/internal.h"

struct gate *gate_open(struct gates *gates, const struct endpoint *endpoint, void *owner) {
    struct gate *gate = gates_find(gates, span_of(endpoint->name));
    gate->open = true;
    gate->owner = owner;
    gate_configure(gate, endpoint);
    return gate;
}

static bool has_limits(const struct gate *gate) {
    return gate->settings.concurrency.max > 0 || gate->settings.rate_per_second > 0;
}

void gate_configure(struct gate *gate, const struct endpoint *endpoint) {
    bool was_guarded = has_limits(gate) || gate->view.listed;
    gate->settings = gate_settings_of(endpoint);
    if (!was_guarded && !has_limits(gate)) return;
    gate->urgent |= gate_held(gate) > 0; /* A new limit counts the requests in flight. */
    exchange_doubt(gate);
}

void gate_close(struct gate *gate) {
    gate->open = false;
    gate->wanted = 0;
    exchange_schedule(gate);
}

bool gate_is_counted(const struct gate *gate) { return gate->settings.concurrency.max > 0 || gate->view.listed; }

static bool is_in_doubt(const struct gate *gate) { return gate->in_doubt || gate->sent.in_doubt; }

/* What is left of a hold that ends by itself. A view in doubt is trusted only when there is no better one. */
static int64_t hold_left_ms(const struct gate *gate, enum hold hold, int64_t now_ms) {
    if (gate->view.hold != hold || (is_in_doubt(gate) && !gate->home->unreachable)) return 0;
    return max_of(0, gate->view.hold_until_ms - now_ms);
}

static int64_t retry_after_left_ms(const struct gate *gate, int64_t now_ms) {
    return max_of(gate->retry_after_end_ms - now_ms, hold_left_ms(gate, HOLD_RETRY_AFTER, now_ms));
}

bool gate_grants_locally(const struct gate *gate, int64_t now_ms) {
    const struct home *home = gate->home;
    if (has_limits(gate) || retry_after_left_ms(gate, now_ms) > 0) return false;
    if (home->unreachable) return gate->view.hold != HOLD_PAUSED && hold_left_ms(gate, HOLD_BREAKER, now_ms) == 0;
    return !gate->view.listed && !is_in_doubt(gate) && !home->needs_listing && !home->listing;
}

struct gate_offer gate_ask(struct gate *gate, int wanted) {
    int64_t now_ms = clock_monotonic_ms();
    struct gate_offer offer = {
        .down = gate->settings.when_down == WHEN_DOWN_FAIL && hold_left_ms(gate, HOLD_BREAKER, now_ms) > 0,
        .held_for_ms = retry_after_left_ms(gate, now_ms),
    };
    if (wanted <= 0) return offer;

    int from_spare = offer.held_for_ms > 0 ? 0 : (int)min_of(wanted, gate->spare);
    offer.permits = gate_grants_locally(gate, now_ms) ? wanted : from_spare;
    gate->spare -= from_spare;
    gate->lent += offer.permits;
    gate->wanted = wanted - offer.permits;
    gate->asked = true;
    if (gate->wanted > 0) exchange_schedule(gate);
    return offer;
}

void gate_give_back(struct gate *gate, int permits) {
    if (permits > 0 && gate->settings.rate_per_second > 0) gate->outcomes.unused_tokens += permits;
    if (permits > 0 && gate->probe == PROBE_HELD && !gate->probe_pass) gate->probe = PROBE_NONE;
    exchange_schedule(gate);
}

void gate_return(struct gate *gate, int permits) {
    if (permits <= 0) return;
    gate->lent -= permits;
    if (gate->wanted > 0) exchange_offer_soon(gate); /* Whoever has permits left over may need no more. */
    gate->wanted = 0;
    gate_give_back(gate, permits);
}

void gate_enter(struct gate *gate, struct gate_pass *pass, bool first_try) {
    gate->lent--;
    gate->in_flight++;
    pass->first_try = first_try;
    streak_start(&gate->streak, pass, clock_monotonic_us());
    if (gate->probe == PROBE_HELD && !gate->probe_pass) gate->probe_pass = pass;
}

static bool is_overload(enum health health) { return health == HEALTH_THROTTLED || health == HEALTH_STRAINED; }
static bool is_response(enum health health) { return health == HEALTH_GOOD || health == HEALTH_THROTTLED; }
static bool is_fault(enum health health) { return health != HEALTH_UNKNOWN && !is_response(health); }

static void count_outcome(struct gate_outcomes *outcomes, const struct gate_pass *pass, enum health health,
                          int64_t latency_us) {
    outcomes->finished++;
    outcomes->first_tries += pass->first_try;
    outcomes->overloads += is_overload(health);
    if (health != HEALTH_GOOD) return;
    double latency_ms = (double)latency_us / 1000;
    outcomes->successes++;
    outcomes->latency_sum_ms += latency_ms;
    outcomes->latency_squares_ms2 += latency_ms * latency_ms;
}

/* The breaker leaves a fault alone if the endpoint said when to come back, or if an adaptive limit can still fall. */
static bool concerns_breaker(const struct gate *gate, enum health health, bool paced) {
    const struct concurrency *range = &gate->settings.concurrency;
    bool can_fall = range->min < range->max && gate->view.limit > range->min;
    return gate->settings.breaker.enabled && is_fault(health) && !paced && !(can_fall && is_overload(health));
}

static void inform_breaker(struct gate *gate, struct gate_pass *pass, enum health health, bool paced) {
    int threshold = gate->settings.breaker.failures;
    if (is_response(health)) {
        streak_responded(&gate->streak, pass);
        gate->urgent |= gate->streak_reported;
        gate->streak_reported = false;
    } else if (concerns_breaker(gate, health, paced)) {
        streak_failed(&gate->streak, pass, threshold);
    } else {
        streak_skip(&gate->streak, pass, threshold);
    }
    /* These may be the failures that open it, so no permit is granted here until the controller has seen them. */
    if (gate->streak.failures > 0) gate->streak_reported = gate->urgent = gate->in_doubt = true;
    if (pass == gate->probe_pass) {
        gate->probe = is_fault(health) ? PROBE_FAILED : PROBE_NONE;
        gate->probe_pass = NULL;
    }
}

/* Soon after a grant, a fixed limit's permit may serve the next request without going back, which saves a round trip.
 */
static bool may_reuse_permit(const struct gate *gate) {
    const struct concurrency *range = &gate->settings.concurrency;
    bool is_plain = range->max > 0 && range->min == range->max && gate->settings.rate_per_second == 0;
    return is_plain && !gate->view.listed && !is_in_doubt(gate) && clock_monotonic_ms() < gate->view.reuse_until_ms;
}

void gate_leave(struct gate *gate, struct gate_pass *pass, enum health health, int64_t latency_us,
                int64_t retry_after_ms) {
    gate->in_flight--;
    inform_breaker(gate, pass, health, retry_after_ms > 0);
    if (health != HEALTH_UNKNOWN) count_outcome(&gate->outcomes, pass, health, latency_us);
    if (is_overload(health) || is_fault(health)) {
        gate->newest_setback_us = max_of(gate->newest_setback_us, pass->started_us);
        gate->urgent = true;
    }
    if (retry_after_ms > 0) {
        gate->retry_after_end_ms = max_of(gate->retry_after_end_ms, clock_monotonic_ms() + retry_after_ms);
        gate->urgent = true;
    }
    if (!gate->urgent && may_reuse_permit(gate)) {
        gate->spare++;
        exchange_offer_soon(gate);
    }
    exchange_schedule(gate);
}

void gate_judge(struct gate *gate, enum health health, bool has_retries, bool paced, judgement_fn *done, void *ctx) {
    int flags = GATE_CASE;
    if (has_retries) flags |= CASE_HAS_RETRIES;
    if (paced) flags |= CASE_PACED;
    if (is_overload(health)) flags |= CASE_OVERLOAD;
    if (is_fault(health)) flags |= CASE_FAULT;
    if (health == HEALTH_UNREACHABLE) flags |= CASE_UNREACHABLE;

    struct pending_case *pending = NEW(struct pending_case);
    *pending = (struct pending_case){.flags = (char)flags, .done = done, .ctx = ctx};
    DL_APPEND(gate->cases, pending);
    exchange_schedule(gate);
}
