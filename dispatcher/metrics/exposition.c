#include "dispatcher/metrics/exposition.h"

#include "common/base/alloc.h"

/* Each is also a bound of the finer buckets that are stored, so the counts are exact. */
static const struct {
    const char *seconds;
    int64_t ms;
} BOUNDS[] = {
    {"0.005", 5},  {"0.01", 10},  {"0.025", 25}, {"0.05", 50},    {"0.1", 100},
    {"0.25", 250}, {"0.5", 500},  {"1", 1000},   {"2.5", 2500},   {"5", 5000},
    {"10", 10000}, {"30", 30000}, {"60", 60000}, {"300", 300000}, {"1800", 1800000},
};

static struct family begin(struct buffer *out, const char *name, const char *type, const char *help) {
    buffer_printf(out, "# HELP muster_%s %s\n# TYPE muster_%s %s\n", name, help, name, type);
    return (struct family){out, name};
}

struct family family_gauge(struct buffer *out, const char *name, const char *help) {
    return begin(out, name, "gauge", help);
}

struct family family_counter(struct buffer *out, const char *name, const char *help) {
    return begin(out, name, "counter", help);
}

struct family family_histogram(struct buffer *out, const char *name, const char *help) {
    return begin(out, name, "histogram", help);
}

static void append_escaped(struct buffer *out, const char *text) {
    for (; *text; text++) {
        if (*text == '\\' || *text == '"' || *text == '\n') buffer_append_byte(out, '\\');
        buffer_append_byte(out, (char)(*text == '\n' ? 'n' : *text));
    }
}

static void append_series(struct family family, const char *suffix, const char *const *labels) {
    struct buffer *out = family.out;
    buffer_append_text(out, "muster_");
    buffer_append_text(out, family.name);
    buffer_append_text(out, suffix);
    for (size_t i = 0; labels && labels[i]; i += 2) {
        buffer_append_byte(out, i ? ',' : '{');
        buffer_append_text(out, labels[i]);
        buffer_append_text(out, "=\"");
        append_escaped(out, labels[i + 1]);
        buffer_append_byte(out, '"');
    }
    buffer_append_text(out, labels ? "} " : " ");
}

static void append_sample(struct family family, const char *suffix, const char *const *labels, int64_t value) {
    append_series(family, suffix, labels);
    buffer_append_integer(family.out, value);
    buffer_append_byte(family.out, '\n');
}

void family_add(struct family family, const char *const *labels, int64_t value) {
    append_sample(family, "", labels, value);
}

void family_add_real(struct family family, const char *const *labels, double value) {
    append_series(family, "", labels);
    buffer_printf(family.out, "%.15g\n", value);
}

void family_add_histogram(struct family family, const char *label, const char *value,
                          const struct histogram *histogram) {
    for (size_t i = 0; i < COUNT_OF(BOUNDS); i++)
        append_sample(family, "_bucket", LABELS(label, value, "le", BOUNDS[i].seconds),
                      histogram_count_within(histogram, BOUNDS[i].ms * 1000));
    int64_t count = histogram_count(histogram);
    append_sample(family, "_bucket", LABELS(label, value, "le", "+Inf"), count);
    append_series(family, "_sum", LABELS(label, value));
    buffer_printf(family.out, "%.15g\n", (double)histogram->sum_us / 1e6);
    append_sample(family, "_count", LABELS(label, value), count);
}
