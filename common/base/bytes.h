/* bytes.h: big-endian unsigned integers of 1 to 8 bytes, as stored records hold them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline void bytes_put(char *to, size_t width, uint64_t value) {
    for (size_t i = width; i-- > 0; value >>= 8) to[i] = (char)(value & 0xff);
}

static inline uint64_t bytes_get(const char *from, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++) value = value << 8 | (unsigned char)from[i];
    return value;
}
