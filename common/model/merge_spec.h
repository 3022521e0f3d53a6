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

/* The zone that times are written in. A zeroed one is UTC. */
struct zone_spec {
    const char *name;   /* An IANA name, or NULL for a fixed offset. */
    int offset_seconds; /* East of UTC. */
};

struct merge_spec {
    const char *source; /* The name of a top-level field, not a path. Or NULL. */
    const struct time_spec *times;
    size_t time_count;
    struct zone_spec zone;
    const struct sort_spec *sort;
    size_t sort_count;
    const struct json_path *unique;
    size_t unique_count;
    bool has_limit;
    int64_t limit;
};

/* Whether this machine has that zone. It reads the zone's file, which is the only I/O in common/model.
 * Tasks and configs are checked with it. Plans are not, since an admitted task must stay readable. */
bool zone_exists(const char *name);
/* Where zones' files are: TZDIR, or /usr/share/zoneinfo. */
const char *zone_directory(void);
