/* quoted.h: lets a test write JSON with ' for ", so that it reads without backslashes. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/span.h"

/* Changes `text` in place, and returns it. */
static inline char *requote(char *text) {
    for (char *at = text; (at = strchr(at, '\'')) != NULL; at++) *at = '"';
    return text;
}

/* Formats as printf does. The caller frees the result. */
#define QUOTED(...) requote(text_format(__VA_ARGS__))
