#include "common/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/alloc.h"

enum { SMALLEST_CAPACITY = 64 };

char *buffer_reserve(struct buffer *buffer, size_t extra) {
    size_t needed = buffer->length + extra + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t grown = buffer->capacity + buffer->capacity / 2 + SMALLEST_CAPACITY;
        buffer->capacity = needed > grown ? needed : grown;
        buffer->data = alloc_resize(buffer->data, buffer->capacity, 1);
        buffer->data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

void buffer_advance(struct buffer *buffer, size_t written) {
    buffer->length += written;
    buffer->data[buffer->length] = '\0';
}

void buffer_append(struct buffer *buffer, struct span bytes) {
    char *end = buffer_reserve(buffer, bytes.length);
    if (bytes.length) memcpy(end, bytes.data, bytes.length);
    buffer_advance(buffer, bytes.length);
}

void buffer_append_text(struct buffer *buffer, const char *text) { buffer_append(buffer, span_of(text)); }

void buffer_append_byte(struct buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer_advance(buffer, 1);
}

/* Runs several times for each subtask, where printf's cost shows. */
void buffer_append_integer(struct buffer *buffer, int64_t value) {
    char digits[sizeof "-9223372036854775808"];
    size_t start = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0) digits[--start] = '-';
    buffer_append(buffer, (struct span){digits + start, sizeof digits - start});
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0) abort();
    va_start(args, format);
    vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, args);
    va_end(args);
    buffer_advance(buffer, (size_t)length);
}

void buffer_truncate(struct buffer *buffer, size_t length) {
    if (length >= buffer->length) return;
    buffer->length = length;
    buffer->data[length] = '\0';
}

struct buffer buffer_take(struct buffer *buffer) {
    struct buffer taken = *buffer;
    *buffer = (struct buffer){0};
    return taken;
}

void buffer_free(struct buffer *buffer) { free(buffer_take(buffer).data); }
