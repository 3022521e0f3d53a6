/* hint.h: finds the known name that someone most likely meant. Start with `{.typed = ...}` and offer each name. */
#pragma once

#include "common/base/span.h"

struct hint {
    struct span typed;
    const char *nearest; /* Borrowed. NULL while no name is close. */
    size_t distance;
};

void hint_offer(struct hint *hint, const char *known);
/* Offers each of `known`, which ends with NULL. */
struct hint hint_among(struct span typed, const char *const *known);

struct hint_text {
    char text[320];
};

/* `; did you mean "x"?`, or nothing when no name is close, to end a message with. */
struct hint_text hint_format(struct hint hint);
