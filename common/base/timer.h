/* timer.h: a one-shot libuv timer that may be closed at any moment, even from its own callback. Loop thread only.
 * A delay of 0 fires once the loop has handled the I/O at hand, which makes it the way to batch without waiting. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct timer;
typedef void timer_fn(void *ctx);

struct timer *timer_open(uv_loop_t *loop, timer_fn *on_due, void *ctx);
/* Replaces any earlier setting. */
void timer_set(struct timer *timer, int64_t delay_ms);
/* Keeps an earlier setting if that is sooner. */
void timer_set_within(struct timer *timer, int64_t delay_ms);
void timer_stop(struct timer *timer);
bool timer_is_set(const struct timer *timer);
/* The callback never runs again, so `ctx` may be freed at once. Accepts NULL. */
void timer_close(struct timer *timer);
