/* object.h: builds a JSON object in a buffer, carrying users' values as they are written.
 * Start with an empty buffer, or with one that ends in "{". Put members, and end with object_close. */
#pragma once

#include "common/base/buffer.h"

/* The caller appends the value. */
void object_start_member(struct buffer *object, struct span name);
/* `value` is JSON, or the "{" that starts an inner object. */
void object_put(struct buffer *object, struct span name, struct span value);
void object_put_text(struct buffer *object, const char *name, struct span text);
/* Empty text gives null. */
void object_put_text_or_null(struct buffer *object, const char *name, struct span text);
void object_put_integer(struct buffer *object, const char *name, int64_t value);
/* `value` is finite. */
void object_put_real(struct buffer *object, const char *name, double value);
void object_put_boolean(struct buffer *object, const char *name, bool value);
/* For a value typed in a flag: JSON if it is valid, as 20 is, and otherwise text, as 50/s is. */
void object_put_typed(struct buffer *object, struct span name, struct span typed);
void object_put_texts(struct buffer *object, const char *name, const struct span *texts, size_t count);
void object_put_names(struct buffer *object, const char *name, const char *const *names, size_t count);
/* Puts each member of `from`, but for those that the object `except` has too. */
void object_put_members(struct buffer *object, struct span from, struct span except);
/* Returns the finished text. */
struct span object_close(struct buffer *object);
/* The same with a newline after it, as a reply's body has. */
void object_close_line(struct buffer *object);

/* Reading a finished object: a member that is absent, or of another kind, is 0 or empty. */
int64_t object_get_integer(struct span object, const char *name);
/* Appends the member's text to `text`, and returns all of that. */
struct span object_get_text(struct span object, const char *name, struct buffer *text);
