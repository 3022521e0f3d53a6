/* marks.h: the 16 stored bytes that say what became of a subtask.
 * Big-endian: state 1, attempts 1, round 2, row count 4, start 4, duration 4. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MARK_SIZE = 16 };

enum mark_state {
    MARK_UNSETTLED = 0,
    MARK_SUCCEEDED = 's',
    MARK_SUCCEEDED_WITH_RUN = 'r', /* The run is deleted when the round ends, so it may be gone. */
    MARK_FAILED = 'f',
    MARK_BLOCKED = 'x', /* Failed, and `<id>-<i>` is someone else's key. */
    MARK_SKIPPED = 'k',
};

/* Numbers too large for their field are stored as the largest that fits. */
struct mark {
    enum mark_state state;
    int attempts;
    int round; /* In which a worker last reported on it. */
    uint32_t row_count;
    int64_t started_ms; /* Of the last attempt, since its round began. */
    int64_t duration_ms;
};

void mark_encode(const struct mark *mark, char bytes[MARK_SIZE]);
struct mark mark_decode(const char bytes[MARK_SIZE]);

static inline bool mark_succeeded(const struct mark *mark) {
    return mark->state == MARK_SUCCEEDED || mark->state == MARK_SUCCEEDED_WITH_RUN;
}
