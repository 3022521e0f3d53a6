#include "tests/unit/test.h"

#include "common/base/alloc.h"
#include "common/model/hint.h"
#include "common/model/units.h"

enum { REFUSED = -1 };

struct quantity {
    const char *text;
    int64_t expected;
};

static void expect_quantities(bool (*parse)(struct span, int64_t *, struct error *), const struct quantity *cases,
                              size_t count) {
    for (size_t i = 0; i < count; i++) {
        int64_t value;
        struct error err;
        if (!parse(span_of(cases[i].text), &value, &err)) value = REFUSED;
        if (value != cases[i].expected) fail_msg("\"%s\" gave %lld", cases[i].text, (long long)value);
    }
}

TEST(durations_are_read_as_people_type_them) {
    static const struct quantity cases[] = {
        {"30", 30000},
        {"0.25", 250},
        {"1e-3", 1},
        {"0", 0},
        {"250ms", 250},
        {"250 MS", 250},
        {" 1.5s ", 1500},
        {"10M", 600000},
        {"10\u00a0min", 600000},
        {"2 Hours", 7200000},
        {"7d", 604800000},
        {"1h30m", 5400000},
        {"2m 5s", 125000},
        {"3650d", DURATION_MAX_MS},
        {"3651d", REFUSED},
        {"1e999", REFUSED},
        {"", REFUSED},
        {"s", REFUSED},
        {"-1", REFUSED},
        {"1,5s", REFUSED},
        {"1 500s", REFUSED},
        {"1m30", REFUSED},
        {"1s1s", REFUSED},
        {"5 months", REFUSED},
        {"nan", REFUSED},
        {"0x10", REFUSED},
    };
    expect_quantities(duration_parse, cases, COUNT_OF(cases));
}

TEST(sizes_tell_thousands_from_powers_of_two) {
    static const struct quantity cases[] = {
        {"100", 100},       {"100 B", 100},       {"1kB", 1000},         {"1KiB", 1024},
        {"1k", 1024},       {"64 mib", 64 << 20}, {"1.5GB", 1500000000}, {"1PiB", SIZE_MAX_BYTES},
        {"2PiB", REFUSED},  {"", REFUSED},        {"-1", REFUSED},       {"1 MiB 2", REFUSED},
        {"1,000", REFUSED}, {"5s", REFUSED},
    };
    expect_quantities(size_parse, cases, COUNT_OF(cases));
}

static bool parse_per_hour(struct span text, int64_t *per_hour, struct error *err) {
    double per_second;
    if (!rate_parse(text, &per_second, err)) return false;
    *per_hour = (int64_t)(per_second * 3600 + 0.001);
    return true;
}

TEST(rates_take_any_period) {
    static const struct quantity cases[] = {
        {"50", 180000},    {"50/s", 180000}, {"50 / S", 180000},  {"600/m", 36000},  {"10/250ms", 144000},
        {"0.5/sec", 1800}, {"24/day", 1},    {"0/s", REFUSED},    {"5/0s", REFUSED}, {"5/", REFUSED},
        {"5s", REFUSED},   {"5/2", REFUSED}, {"1e30/s", REFUSED}, {"-5/s", REFUSED},
    };
    expect_quantities(parse_per_hour, cases, COUNT_OF(cases));
}

TEST(durations_and_sizes_are_shown_briefly) {
    static const struct quantity durations[] = {
        {"0ms", 0},    {"999ms", 999},    {"1s", 1000},     {"1.5s", 1499},
        {"1m", 59990}, {"2m 5s", 125000}, {"3h", 10800500}, {"1d 2h", 93600000},
    };
    static const struct quantity sizes[] = {{"512 B", 512}, {"1.5 KiB", 1536}, {"1 MiB", (1 << 20) - 1}};
    for (size_t i = 0; i < COUNT_OF(durations); i++)
        assert_string_equal(duration_format(durations[i].expected).text, durations[i].text);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_string_equal(size_format(sizes[i].expected).text, sizes[i].text);
}

TEST(a_hint_is_the_nearest_name_if_any_is_near) {
    static const char *const known[] = {"id", "url", "timeout", "connect_timeout", "retries", "endpoints", NULL};
    static const struct {
        const char *typed, *meant;
    } cases[] = {
        {"timout", "timeout"},
        {"TIMEOUT", "timeout"},
        {"timeout_ms", "timeout"},
        {"connectTimeout", "connect_timeout"},
        {"ulr", "url"},
        {"retry", "retries"},
        {"max_retries", "retries"},
        {"endpoint", "endpoints"},
        {"colour", "none"},
        {"x", "none"},
        {"", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *nearest = hint_among(span_of(cases[i].typed), known).nearest;
        assert_string_equal(nearest ? nearest : "none", cases[i].meant);
    }
}
