#include "worker/pace.h"

#include "common/base/bounds.h"

enum { PARTS = 16, WIDEST = 1024 };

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

int pace_start(struct pace *pace, int wanted, int64_t clock_ms) {
    /* A longer gap means that the worker was busy or had no CPU, and answers may have come long ago. */
    int64_t passed_ms = pace->has_waiting ? min_of(clock_ms - pace->seen_ms, 1) : clock_ms - pace->seen_ms;
    int64_t now_ms = pace->now_ms + passed_ms;
    pace->seen_ms = clock_ms;
    int aged = age(pace, now_ms);
    if (pace->is_stalled) pace->widening = (int)min_of(pace->widening + aged * PARTS, (int64_t)WIDEST * PARTS);

    int room = PACE_NARROWEST + pace->widening / PARTS;
    for (int i = 0; i < PACE_FRESH_MS; i++) room -= pace->fresh[i];
    int count = (int)clamp(room, 0, wanted);
    pace->fresh[now_ms % PACE_FRESH_MS] += count;
    pace->widening = (int)max_of(pace->widening - count, 0);
    pace->is_stalled = pace->has_waiting = count < wanted;
    return count;
}

void pace_end(struct pace *pace, int64_t started_ms) {
    if (started_ms <= pace->now_ms - PACE_FRESH_MS) return;
    pace->fresh[started_ms % PACE_FRESH_MS]--;
    pace->is_stalled = false;
}
