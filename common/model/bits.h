/* bits.h: a set of small numbers, a bit for each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t bits_size(size_t limit) { return (limit + 7) / 8; }
static inline bool bits_has(const uint8_t *bits, size_t number) { return bits[number / 8] >> (number % 8) & 1; }
static inline void bits_add(uint8_t *bits, size_t number) { bits[number / 8] |= (uint8_t)(1U << (number % 8)); }
