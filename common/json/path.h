/* path.h: dotted paths into users' JSON. Digits index arrays, and `\.` is a dot in a name.
 * A backslash likewise keeps a backslash, a colon or a minus, which sort keys would otherwise read. */
#pragma once

#include "common/base/error.h"
#include "common/base/span.h"

struct json_path {
    char *text;         /* As written, for messages. */
    struct span *names; /* Unescaped, and owned by the path. */
    size_t length;      /* 0 is the whole value, and so is a zeroed path. */
};

/* Empty text gives the empty path. On success the caller frees `path`. */
bool json_path_parse(struct span text, struct json_path *path, struct error *err);
void json_path_free(struct json_path *path);
/* The value at `path` within `value`, or SPAN_NONE. */
struct span json_path_find(const struct json_path *path, struct span value);
