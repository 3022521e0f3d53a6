/* buffer.h: owned, growable bytes. `{0}` is an empty buffer. Whoever appends enforces the bound. */
#pragma once

#include "common/base/span.h"

struct buffer {
    char *data; /* Followed by a NUL, once anything has been reserved or appended. */
    size_t length;
    size_t capacity;
};

/* Makes room for `extra` more bytes, and returns where they go. Follow with buffer_advance. */
char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_advance(struct buffer *buffer, size_t written);

void buffer_append(struct buffer *buffer, struct span bytes);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_byte(struct buffer *buffer, char byte);
void buffer_append_integer(struct buffer *buffer, int64_t value);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Shortens the contents and keeps the memory. */
void buffer_truncate(struct buffer *buffer, size_t length);
/* Moves the contents to the caller, and leaves the buffer empty. */
struct buffer buffer_take(struct buffer *buffer);
/* Leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);

/* Both are valid until the buffer next changes, and never NULL. */
static inline const char *buffer_text(const struct buffer *buffer) { return buffer->data ? buffer->data : ""; }
static inline struct span buffer_span(const struct buffer *buffer) {
    return (struct span){buffer_text(buffer), buffer->length};
}
