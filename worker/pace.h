/* pace.h: how many calls a worker may start now. Pure.
 *
 * A call costs half as much CPU when few others are open, because their handles and sockets then stay in the CPU's
 * cache. So only a window of calls may be *fresh*: started within the last few milliseconds, and still open. Quick
 * endpoints pace the starts by their answers. The window must not cost throughput, so it widens whenever the worker
 * idles while calls wait, and doubles when nothing at all is answered. Each start narrows it a little. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PACE_FRESH_MS = 4, PACE_NARROWEST = 20 };

struct pace_clocks {
    int64_t now_ms;  /* Monotonic, and at least PACE_FRESH_MS. */
    int64_t idle_us; /* How long the worker has had nothing to do, in all. */
};

/* Starts as all zeros. */
struct pace {
    struct pace_clocks seen;
    int64_t now_ms;           /* Leaves out the time that the worker was away while calls waited. */
    int fresh[PACE_FRESH_MS]; /* By when they started, modulo PACE_FRESH_MS. */
    int widening;             /* In parts of a call. Each start takes one away. */
    bool has_waiting;
    bool is_stalled; /* Calls are waiting, and no fresh one has ended since the window filled. */
};

/* Returns how many of the `wanted` calls start. If it is fewer, ask again every millisecond. */
int pace_start(struct pace *pace, int wanted, struct pace_clocks clocks);
/* `started_ms` is the pace's own `now_ms` as the call's pace_start left it. */
void pace_end(struct pace *pace, int64_t started_ms);
