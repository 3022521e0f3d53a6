#include "common/store/tally.h"

#include "common/base/alloc.h"

/* The numbers leave room to grow. lua/lib/meters.lua knows the first. */
static const struct {
    int64_t first, count;
    size_t offset;
} RANGES[] = {
    {1, 1, offsetof(struct tally, claims)},
    {2, 1, offsetof(struct tally, successes)},
    {3, 1, offsetof(struct tally, latency.sum_us)},
    {4, 1, offsetof(struct tally, wait.sum_us)},
    {20, FAILURE_CODE_COUNT, offsetof(struct tally, failures)},
    {100, HISTOGRAM_BUCKETS, offsetof(struct tally, latency.counts)},
    {300, HISTOGRAM_BUCKETS, offsetof(struct tally, wait.counts)},
};

int64_t tally_calls(const struct tally *tally) {
    int64_t calls = tally->successes;
    for (size_t i = 0; i < FAILURE_CODE_COUNT; i++) calls += tally->failures[i];
    return calls;
}

void tally_encode(const struct tally *tally, struct buffer *out) {
    for (size_t range = 0; range < COUNT_OF(RANGES); range++) {
        const int64_t *cells = (const int64_t *)((const char *)tally + RANGES[range].offset);
        for (int64_t i = 0; i < RANGES[range].count; i++) {
            if (cells[i] == 0) continue;
            buffer_append_integer(out, RANGES[range].first + i);
            buffer_append_byte(out, ' ');
            buffer_append_integer(out, cells[i]);
            buffer_append_byte(out, ' ');
        }
    }
}

void tally_add_cell(struct tally *tally, int64_t cell, int64_t count) {
    for (size_t range = 0; range < COUNT_OF(RANGES); range++) {
        int64_t *cells = (int64_t *)((char *)tally + RANGES[range].offset), i = cell - RANGES[range].first;
        if (i >= 0 && i < RANGES[range].count) cells[i] += count;
    }
}
