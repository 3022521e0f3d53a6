/* Durations, sizes and rates stay in range, ignore case, and read back from the way they are shown. */
#include <ctype.h>
#include <math.h>

#include "common/model/units.h"
#include "tests/fuzz/fuzz.h"

static bool is_near(int64_t shown, int64_t exact) { return fabs((double)(shown - exact)) <= 0.05 * (double)exact; }

static void check_duration(struct span text, struct span upper) {
    int64_t ms, again;
    struct error err;
    if (!duration_parse(text, &ms, &err)) return;
    REQUIRE(ms >= 0 && ms <= DURATION_MAX_MS);
    REQUIRE(duration_parse(upper, &again, &err) && again == ms);
    REQUIRE(duration_parse(span_of(duration_format(ms).text), &again, &err) && is_near(again, ms));
}

static void check_size(struct span text, struct span upper) {
    int64_t bytes, again;
    struct error err;
    if (!size_parse(text, &bytes, &err)) return;
    REQUIRE(bytes >= 0 && bytes <= SIZE_MAX_BYTES);
    REQUIRE(size_parse(upper, &again, &err) && again == bytes);
    REQUIRE(size_parse(span_of(size_format(bytes).text), &again, &err) && is_near(again, bytes));
}

static void check_rate(struct span text, struct span upper) {
    double rate, again;
    struct error err;
    if (!rate_parse(text, &rate, &err)) return;
    REQUIRE(rate > 0 && isfinite(rate));
    REQUIRE(rate_parse(upper, &again, &err) && again == rate);
}

void fuzz_check(struct span input) {
    char *copy = span_copy(input);
    for (size_t i = 0; i < input.length; i++) copy[i] = (char)toupper((unsigned char)copy[i]);
    struct span upper = {copy, input.length};
    check_duration(input, upper);
    check_size(input, upper);
    check_rate(input, upper);
    free(copy);
}
