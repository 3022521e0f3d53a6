#include "common/base/histogram.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"

#define DECADE(unit)                                                                                                   \
    10 * (unit), 11 * (unit), 12 * (unit), 14 * (unit), 16 * (unit), 18 * (unit), 20 * (unit), 22 * (unit),            \
        25 * (unit), 30 * (unit), 35 * (unit), 40 * (unit), 45 * (unit), 50 * (unit), 60 * (unit), 70 * (unit),        \
        80 * (unit), 90 * (unit)

/* A bucket includes its bound. */
static const int64_t BOUNDS_US[] = {
    DECADE(10LL),      DECADE(100LL),      DECADE(1000LL),      DECADE(10000LL), DECADE(100000LL),
    DECADE(1000000LL), DECADE(10000000LL), DECADE(100000000LL), 10000000000LL,
};
_Static_assert(COUNT_OF(BOUNDS_US) == HISTOGRAM_BUCKETS - 1, "every bucket but the last has a bound");

static size_t bucket_of(int64_t duration_us) {
    size_t low = 0, high = COUNT_OF(BOUNDS_US);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (BOUNDS_US[middle] < duration_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void histogram_add(struct histogram *histogram, int64_t duration_us) {
    histogram->sum_us += max_of(duration_us, 0);
    histogram->counts[bucket_of(duration_us)]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from) {
    into->sum_us += from->sum_us;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) into->counts[i] += from->counts[i];
}

int64_t histogram_count_within(const struct histogram *histogram, int64_t bound_us) {
    int64_t count = 0;
    for (size_t i = 0, last = bucket_of(bound_us); i <= last; i++) count += histogram->counts[i];
    return count;
}

int64_t histogram_count(const struct histogram *histogram) { return histogram_count_within(histogram, INT64_MAX); }

double histogram_quantile_ms(const struct histogram *histogram, double fraction) {
    double rank = fraction * (double)histogram_count(histogram), low_us = 0;
    if (rank <= 0) return 0;
    for (size_t i = 0; i < COUNT_OF(BOUNDS_US); i++) {
        double count = (double)histogram->counts[i], high_us = (double)BOUNDS_US[i];
        if (rank <= count) return (low_us + (high_us - low_us) * rank / count) / 1000;
        rank -= count;
        low_us = high_us;
    }
    return low_us / 1000;
}

double histogram_mean_ms(const struct histogram *histogram) {
    int64_t count = histogram_count(histogram);
    return count ? (double)histogram->sum_us / (double)count / 1000 : 0;
}
