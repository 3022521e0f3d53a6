/* histogram.h: counts durations from 100 µs to 10,000 s, in buckets at most a fifth wide. `{0}` is empty.
 * The buckets are stored in Redis by number, so their bounds must not change. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The last has no upper bound. */
enum { HISTOGRAM_BUCKETS = 146 };

struct histogram {
    int64_t sum_us;
    int64_t counts[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, int64_t duration_us);
void histogram_merge(struct histogram *into, const struct histogram *from);
int64_t histogram_count(const struct histogram *histogram);
/* Exact if `bound_us` is a bucket's bound, as 1, 1.8, 2.5, 3, 5 and 6 times a power of ten are. */
int64_t histogram_count_within(const struct histogram *histogram, int64_t bound_us);
/* Both are 0 for an empty one. `fraction` is from 0 to 1. */
double histogram_quantile_ms(const struct histogram *histogram, double fraction);
double histogram_mean_ms(const struct histogram *histogram);
