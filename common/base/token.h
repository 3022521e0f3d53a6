/* token.h: 128-bit names, random or derived from content, as 32 hex digits. Any thread. */
#pragma once

#include "common/base/span.h"

enum { TOKEN_LENGTH = 32 };

struct token {
    char text[TOKEN_LENGTH + 1];
};

/* Unguessable. */
struct token token_random(void);
/* The first half of the content's SHA-256. */
struct token token_digest(struct span content);
/* From 0 up to but not including 1, for jitter. */
double random_fraction(void);
