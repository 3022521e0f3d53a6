/* key.h: sort keys, whose bytewise order is the order of the values. Any thread.
 *
 * A key is one part for each field, and then a tie-breaker. No part is the start of another, so parts can be joined,
 * and inverting a part's bytes reverses its order. Equal values, however they are spelled, give equal parts. */
#pragma once

#include "common/base/buffer.h"
#include "common/rows/moment.h"

/* Numbers, then strings, false, true, arrays and objects; the last two by their text without white space.
 * SPAN_NONE and null are missing. */
void key_add_value(struct buffer *key, struct span value, bool descending);
/* A number, or a string that holds one. Anything else is missing. `scratch` is overwritten. */
void key_add_number(struct buffer *key, struct span value, bool descending, struct buffer *scratch);
void key_add_instant(struct buffer *key, struct instant instant, bool descending);
/* Comes last in either direction. */
void key_add_missing(struct buffer *key);
void key_add_tie_breaker(struct buffer *key, uint32_t subtask, uint32_t row);

bool value_is_missing(struct span value);
