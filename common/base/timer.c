#include "common/base/timer.h"

#include "common/base/alloc.h"

/* libuv before 1.45 reruns a zero timer set from a timer callback without polling in between, which can starve I/O.
 * An idle handle runs once a turn in every version, so it serves the delay of 0. */
struct timer {
    uv_timer_t later;
    uv_idle_t next_turn;
    int open_handles;
    timer_fn *on_due;
    void *ctx;
};

static void fire(struct timer *timer) {
    timer_stop(timer);
    timer->on_due(timer->ctx);
}

static void on_later(uv_timer_t *handle) { fire(handle->data); }
static void on_next_turn(uv_idle_t *handle) { fire(handle->data); }

struct timer *timer_open(uv_loop_t *loop, timer_fn *on_due, void *ctx) {
    struct timer *timer = NEW(struct timer);
    *timer = (struct timer){.open_handles = 2, .on_due = on_due, .ctx = ctx};
    uv_timer_init(loop, &timer->later);
    uv_idle_init(loop, &timer->next_turn);
    timer->later.data = timer->next_turn.data = timer;
    return timer;
}

void timer_set(struct timer *timer, int64_t delay_ms) {
    timer_stop(timer);
    if (delay_ms > 0)
        uv_timer_start(&timer->later, on_later, (uint64_t)delay_ms, 0);
    else
        uv_idle_start(&timer->next_turn, on_next_turn);
}

void timer_set_within(struct timer *timer, int64_t delay_ms) {
    if (uv_is_active((uv_handle_t *)&timer->next_turn)) return;
    if (delay_ms <= 0 || !timer_is_set(timer) || (int64_t)uv_timer_get_due_in(&timer->later) > delay_ms)
        timer_set(timer, delay_ms);
}

void timer_stop(struct timer *timer) {
    uv_timer_stop(&timer->later);
    uv_idle_stop(&timer->next_turn);
}

bool timer_is_set(const struct timer *timer) {
    return uv_is_active((const uv_handle_t *)&timer->later) || uv_is_active((const uv_handle_t *)&timer->next_turn);
}

static void on_closed(uv_handle_t *handle) {
    struct timer *timer = handle->data;
    if (--timer->open_handles == 0) free(timer);
}

void timer_close(struct timer *timer) {
    if (!timer) return;
    uv_close((uv_handle_t *)&timer->later, on_closed);
    uv_close((uv_handle_t *)&timer->next_turn, on_closed);
}
