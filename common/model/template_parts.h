/* template_parts.h: a parsed template. Private to the two files that parse and expand one. */
#pragma once

#include "common/json/path.h"
#include "common/model/template.h"

enum source {
    SOURCE_QUERY,
    SOURCE_ITEM,
    SOURCE_SECRET,
    SOURCE_TASK_ID,
    SOURCE_TASK_TYPE,
    SOURCE_TASK_ENDPOINT,
    SOURCE_TASK_ROUND,
    SOURCE_TASK_INDEX,
};

struct placeholder {
    size_t offset; /* Where in the template's `fixed` it stands. */
    enum source source;
    struct json_path path; /* All of it, such as query.day, so the source's own names come first. */
    bool optional;
    bool is_whole_value; /* In JSON, it stands for a value, not for text within a string. */
};

struct template {
    enum template_place place;
    char *text;
    struct buffer fixed; /* The text around the placeholders, already escaped for its place. */
    struct placeholder *placeholders;
    size_t count;
    size_t capacity;
};

/* A secret's name is what follows "secret." in its path. */
static inline const char *secret_name(const struct placeholder *placeholder) {
    return placeholder->path.text + strlen("secret.");
}

/* Whether a URL's path has a segment that a server would read as `.` or `..`. */
bool has_dot_segment(struct span path);
