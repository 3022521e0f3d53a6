/* text.h: between JSON strings and the text that they stand for. */
#pragma once

#include "common/base/buffer.h"

/* What is between a string value's quotes, escapes and all. */
static inline struct span json_string_inside(struct span string) {
    return (struct span){string.data + 1, string.length - 2};
}
/* Appends what a string value stands for. A lone surrogate becomes U+FFFD. */
void json_unquote(struct buffer *out, struct span string);
bool json_string_is(struct span string, struct span text);
/* Appends `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void json_quote(struct buffer *out, struct span text);
/* The same without the quotes, for text that goes inside a string. */
void json_escape(struct buffer *out, struct span text);
/* Appends a value without the white space between its tokens, so that it fits on one line. */
void json_compact(struct buffer *out, struct span value);
