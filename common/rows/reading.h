/* reading.h: the small steps of reading a date, a number or a rule. Each cuts what it has read off `rest`. */
#pragma once

#include "common/base/span.h"

static inline bool take_byte(struct span *rest, char byte) {
    if (rest->length == 0 || rest->data[0] != byte) return false;
    *rest = (struct span){rest->data + 1, rest->length - 1};
    return true;
}

/* True for a minus. A plus is taken too. */
static inline bool take_minus(struct span *rest) { return !take_byte(rest, '+') && take_byte(rest, '-'); }

static inline struct span take_digits(struct span *rest, size_t most) {
    struct span digits = {rest->data, 0};
    while (digits.length < rest->length && digits.length < most && rest->data[digits.length] >= '0' &&
           rest->data[digits.length] <= '9')
        digits.length++;
    if (digits.length) *rest = (struct span){rest->data + digits.length, rest->length - digits.length};
    return digits;
}

/* `most` is at most 9. */
static inline bool take_number(struct span *rest, size_t fewest, size_t most, int *number) {
    struct span digits = take_digits(rest, most);
    *number = 0;
    for (size_t i = 0; i < digits.length; i++) *number = *number * 10 + digits.data[i] - '0';
    return digits.length >= fewest;
}
