#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/limits/internal.h"

enum {
    SAFETY_NET_MS = 1000, /* A starved gate asks again after this long, in case a notice was lost. */
    QUIET_REPORT_MS = 1000,
    TIMER_SLACK_MS = 100, /* A timer may fire just before the second that it was set for. */
    REUSE_MS = 200,       /* Short, so that the controller can still share permits fairly. */
    OFFLINE_POLL_MS = 100,
    TURNS_TO_TAKE = 2, /* The rest of this turn, and all of the next. */
    NEVER = -1,
};

static bool is_urgent(const struct gate *gate) {
    return gate->urgent || gate->cases || gate->outcomes.unused_tokens > 0 ||
           (gate_is_counted(gate) && gate_held(gate) != gate->view.held);
}

static int64_t report_delay_ms(const struct gate *gate) {
    if (is_urgent(gate)) return 0;
    if (gate->view.ask_again_ms) return max_of(0, gate->view.ask_again_ms - clock_monotonic_ms());
    if (gate->wanted > 0) return 0;
    if (gate->outcomes.finished == 0) return NEVER;
    /* On the clock's own seconds, so that every quiet gate shares one call. */
    int64_t now_ms = clock_monotonic_ms();
    return ((now_ms + TIMER_SLACK_MS) / QUIET_REPORT_MS + 1) * QUIET_REPORT_MS - now_ms;
}

static bool is_forgettable(const struct gate *gate) {
    return !gate->open && gate->place == GATE_IDLE && !gate->in_doubt && !gate->view.listed &&
           report_delay_ms(gate) == NEVER;
}

void exchange_schedule(struct gate *gate) {
    if (gate->home->unreachable && (gate->cases || gate->wanted > 0))
        timer_set_within(gate->due_timer, gate->cases ? 0 : OFFLINE_POLL_MS);
    if (gate->place != GATE_IDLE) return;
    int64_t delay_ms = report_delay_ms(gate);
    if (delay_ms == 0)
        home_enqueue(gate->home, gate);
    else if (delay_ms != NEVER)
        timer_set_within(gate->due_timer, delay_ms);
    else if (is_forgettable(gate))
        timer_set(gate->due_timer, 0);
}

void exchange_doubt(struct gate *gate) {
    gate->in_doubt = true;
    if (gate->view.ask_again_ms) gate->urgent = true;
    exchange_schedule(gate);
}

/* Has the owner ask again. What it has not taken, or asked for again, by the sweep is no longer wanted. */
static void make_offer(void *ctx) {
    struct gate *gate = ctx;
    gate->asked = false;
    gate->turns_to_sweep = TURNS_TO_TAKE;
    timer_set(gate->sweep_timer, 0);
    if (gate->open) gate->home->gates->on_change(gate->owner);
}

void exchange_offer_soon(struct gate *gate) { timer_set_within(gate->offer_timer, 0); }

static void close_oldest_case(struct gate *gate, enum judgement judgement) {
    struct pending_case *oldest = gate->cases;
    DL_DELETE(gate->cases, oldest);
    oldest->done(oldest->ctx, judgement);
    free(oldest);
}

/* Without the controller there is no budget and no excuse, but `retries` still bounds the attempts. */
static void carry_on_alone(struct gate *gate) {
    gate->sent.cases = 0;
    while (gate->cases) close_oldest_case(gate, gate->cases->flags & CASE_HAS_RETRIES ? JUDGED_RETRY : JUDGED_FINAL);
    if (gate->wanted > 0 && gate_grants_locally(gate, clock_monotonic_ms())) {
        gate->wanted = 0;
        make_offer(gate);
    }
}

static void on_due(void *ctx) {
    struct gate *gate = ctx;
    if (is_forgettable(gate)) {
        gates_forget(gate->home->gates, gate);
        return;
    }
    if (gate->home->unreachable) carry_on_alone(gate);
    if (gate->place == GATE_IDLE && report_delay_ms(gate) != NEVER) home_enqueue(gate->home, gate);
    exchange_schedule(gate);
}

static void on_sweep(void *ctx) {
    struct gate *gate = ctx;
    if (--gate->turns_to_sweep > 0) {
        timer_set(gate->sweep_timer, 0);
        return;
    }
    if (!gate->asked) gate->wanted = 0;
    int spare = gate->spare;
    gate->spare = 0;
    gate_give_back(gate, spare);
}

static struct buffer list_cases(struct gate *gate) {
    struct buffer flags = {0};
    for (const struct pending_case *each = gate->cases; each; each = each->next)
        buffer_append_byte(&flags, each->flags);
    return flags;
}

void exchange_add_report(struct gate *gate, struct redis_command *command) {
    int64_t now_us = clock_monotonic_us();
    struct buffer cases = list_cases(gate);
    struct gate_report report = {
        .held = gate_held(gate),
        .wanted = gate->wanted,
        .outcomes = gate->outcomes,
        .evidence = streak_take(&gate->streak, now_us),
        .probe = gate->probe,
        .retry_after_ms = gate->retry_after_end_ms - now_us / 1000,
        .overtaken = streak_count_older(&gate->streak, gate->newest_setback_us),
        .cases = buffer_span(&cases),
    };
    gate_sync_add(command, gate->name, &gate->settings, &report);

    gate->sent =
        (struct gate_sent){report.held, report.wanted, (int)cases.length, gate->in_doubt, gate->retry_after_end_ms};
    gate->outcomes = (struct gate_outcomes){0};
    gate->urgent = gate->in_doubt = false;
    if (gate->probe == PROBE_FAILED) gate->probe = PROBE_NONE;
    timer_stop(gate->due_timer);
    buffer_free(&cases);
}

static struct gate_view view_after(const struct gate *gate, const struct gate_grant *grant) {
    int64_t now_ms = clock_monotonic_ms();
    struct gate_view view = {
        .hold = grant->hold,
        .hold_until_ms = now_ms + grant->wait_ms,
        .listed = grant->listed,
        .limit = grant->limit,
        .held = gate->sent.held + grant->permits,
        .reuse_until_ms = grant->permits > 0 ? now_ms + REUSE_MS : 0,
    };
    if (grant->permits < gate->sent.wanted)
        view.ask_again_ms = now_ms + (grant->wait_ms > 0 ? min_of(grant->wait_ms, SAFETY_NET_MS) : SAFETY_NET_MS);
    return view;
}

static enum judgement judgement_of(char verdict) {
    switch (verdict) {
    case 'r':
        return JUDGED_RETRY;
    case 'e':
        return JUDGED_EXCUSED;
    case 'b':
        return JUDGED_NO_BUDGET;
    default:
        return JUDGED_FINAL;
    }
}

static void log_change(const struct gate *gate, enum breaker_change change) {
    struct log_subject subject = {.endpoint = gate->name};
    if (change == BREAKER_JUST_OPENED)
        log_about(LOG_LEVEL_WARNING, subject, "breaker opened after %d failures in a row",
                  gate->settings.breaker.failures);
    if (change == BREAKER_JUST_CLOSED) log_about(LOG_LEVEL_INFO, subject, "breaker closed");
}

void exchange_take_grant(struct gate *gate, const struct gate_grant *grant) {
    struct gate_sent sent = gate->sent;
    bool was_wanting = gate->wanted > 0;
    gate->view = view_after(gate, grant);
    gate->sent = (struct gate_sent){0};
    gate->spare += grant->permits;
    gate->wanted = (int)max_of(0, gate->wanted - grant->permits);
    if (grant->is_probe) {
        gate->probe = PROBE_HELD;
        gate->probe_pass = NULL;
    }
    if (gate->retry_after_end_ms == sent.retry_after_end_ms) gate->retry_after_end_ms = 0;
    if (gate->in_doubt && gate->view.ask_again_ms) gate->urgent = true; /* A notice overtook this reply. */
    log_change(gate, grant->change);

    for (size_t i = 0; i < (size_t)sent.cases && i < grant->verdicts.length; i++)
        close_oldest_case(gate, judgement_of(grant->verdicts.data[i]));
    if (was_wanting || grant->permits > 0) make_offer(gate);
    exchange_schedule(gate);
}

void exchange_lost(struct gate *gate) {
    gate->urgent = true; /* The call may have run, and granted permits that never arrived. */
    gate->in_doubt |= gate->sent.in_doubt;
    gate->sent = (struct gate_sent){0};
    exchange_schedule(gate);
}

void exchange_open(struct gate *gate) {
    uv_loop_t *loop = store_loop(gate->home->gates->store);
    gate->due_timer = timer_open(loop, on_due, gate);
    gate->sweep_timer = timer_open(loop, on_sweep, gate);
    gate->offer_timer = timer_open(loop, make_offer, gate);
}

void exchange_close(struct gate *gate) {
    timer_close(gate->due_timer);
    timer_close(gate->sweep_timer);
    timer_close(gate->offer_timer);
    struct pending_case *each, *next;
    DL_FOREACH_SAFE (gate->cases, each, next) free(each);
}
