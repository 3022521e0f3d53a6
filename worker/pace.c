#include "worker/pace.h"

#include "common/base/bounds.h"

/* A start takes one part away, so the window settles where the worker idles IDLE_US_A_PART for each call. */
enum { PARTS = 16, WIDEST = 1024, IDLE_US_A_PART = 4 };

/* Returns how many calls have stopped being fresh. */
static int age(struct pace *pace, int64_t now_ms) {
    int aged = 0;
    for (int64_t ms = max_of(pace->now_ms, now_ms - PACE_FRESH_MS) + 1; ms <= now_ms; ms++) {
        aged += pace->fresh[ms % PACE_FRESH_MS];
        pace->fresh[ms % PACE_FRESH_MS] = 0;
    }
    pace->now_ms = now_ms;
    return aged;
}

static void catch_up(struct pace *pace, struct pace_clocks clocks) {
    int64_t passed_ms = clocks.now_ms - pace->seen.now_ms, parts = 0;
    if (pace->has_waiting) {
        /* A longer gap means that the worker was busy or had no CPU, and answers may have come long ago. */
        passed_ms = min_of(passed_ms, 1);
        parts = min_of(clocks.idle_us - pace->seen.idle_us, 1000) / IDLE_US_A_PART;
    }
    pace->seen = clocks;
    int aged = age(pace, pace->now_ms + passed_ms);
    if (pace->is_stalled) parts += (int64_t)aged * PARTS;
    pace->widening = (int)min_of(pace->widening + parts, (int64_t)WIDEST * PARTS);
}

int pace_start(struct pace *pace, int wanted, struct pace_clocks clocks) {
    catch_up(pace, clocks);
    int room = PACE_NARROWEST + pace->widening / PARTS;
    for (int i = 0; i < PACE_FRESH_MS; i++) room -= pace->fresh[i];
    int count = (int)clamp(room, 0, wanted);
    pace->fresh[pace->now_ms % PACE_FRESH_MS] += count;
    pace->widening = (int)max_of(pace->widening - count, 0);
    pace->is_stalled = pace->has_waiting = count < wanted;
    return count;
}

void pace_end(struct pace *pace, int64_t started_ms) {
    if (started_ms <= pace->now_ms - PACE_FRESH_MS) return;
    pace->fresh[started_ms % PACE_FRESH_MS]--;
    pace->is_stalled = false;
}
