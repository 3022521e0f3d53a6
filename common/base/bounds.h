/* bounds.h: keeping a number within limits. */
#pragma once

#include <stdint.h>

static inline int64_t min_of(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_of(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamp(int64_t value, int64_t low, int64_t high) { return min_of(max_of(value, low), high); }
