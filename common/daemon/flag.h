/* flag.h: a row of a table of command-line flags. The table drives parsing, the environment and --help. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "common/base/error.h"

enum { MAX_FLAG_REPEATS = 64 };

struct flag_values {
    const char *items[MAX_FLAG_REPEATS];
    size_t count;
};

/* A table ends with `{0}`. Set exactly one target: it keeps its value when the flag is not given, which makes that
 * value the default. Text points into argv or the environment. */
struct flag {
    const char *name;       /* "listen" for --listen. */
    char letter;            /* An optional short form. */
    const char *value_name; /* "HOST:PORT"; NULL for a switch. With bars, as in "json|csv", the only values allowed. */
    const char *implied;    /* If set, the value may be left out and is then this; give one as --name=VALUE. */
    const char *variable;   /* An optional environment variable, which the flag overrides. */
    const char *help;       /* Sentences, which --help wraps. Say the default. */

    bool *on;
    const char **text;
    struct flag_values *values; /* For a flag that may be repeated. */
    int64_t *number;            /* From `min` to `max`; a `max` of 0 means no limit. */
    int64_t *duration_ms;       /* Seconds, or text such as "250ms". */
    int64_t min, max;
};

/* Checks `value`, which is NULL for a switch on the command line, and stores it in the flag's target. */
bool flag_assign(const struct flag *flag, const char *value, struct error *err);
/* Prints a table as --help shows it. */
void flags_print(const struct flag *flags, FILE *out);
