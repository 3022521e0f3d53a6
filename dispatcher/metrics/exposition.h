/* exposition.h: writes Prometheus's text format. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/histogram.h"

/* Names and values in turn. The values may be users' text. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The samples of one metric, which must be written together. */
struct family {
    struct buffer *out;
    const char *name;
};

/* Each writes the family's heading. Names go without "muster_". */
struct family family_gauge(struct buffer *out, const char *name, const char *help);
struct family family_counter(struct buffer *out, const char *name, const char *help);
struct family family_histogram(struct buffer *out, const char *name, const char *help);

/* `labels` may be NULL. */
void family_add(struct family family, const char *const *labels, int64_t value);
void family_add_real(struct family family, const char *const *labels, double value);
void family_add_histogram(struct family family, const char *label, const char *value,
                          const struct histogram *histogram);
