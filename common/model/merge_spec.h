/* merge_spec.h: how a task's rows become one result. Owned by its plan. */
#pragma once

#include "common/json/path.h"

enum { MERGE_MAX_FIELDS = 32 }; /* In each of `times`, `sort` and `unique`, and formats in a `from`. */

struct time_spec {
    struct json_path path;   /* Never empty. */
    const char *const *from; /* strptime formats, tried in order. With none, the usual spellings are read. */
    size_t from_count;
    const char *to; /* A strftime format. */
};

struct sort_spec {
    struct json_path path; /* Empty for the row itself. */
    bool descending;
    bool as_number;
};

struct merge_spec {
    const char *source; /* The name of a top-level field, not a path. Or NULL. */
    const struct time_spec *times;
    size_t time_count;
    const char *zone; /* For zone_open, so NULL is UTC. */
    const struct sort_spec *sort;
    size_t sort_count;
    const struct json_path *unique;
    size_t unique_count;
    bool has_limit;
    int64_t limit;
};
