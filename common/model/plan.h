/* plan.h: how a task calls and reads, frozen at admission so that a config change cannot alter a running task.
 * Immutable and atomically counted: any thread may hold and read one. */
#pragma once

#include <stdatomic.h>

#include "common/model/merge_spec.h"
#include "common/model/request.h"

enum { PLAN_MAX_STEPS = 64 };

enum paging {
    PAGING_NONE,
    PAGING_NUMBER, /* `param` counts pages from `start`. */
    PAGING_OFFSET, /* `param` counts rows from `start`. */
    PAGING_CURSOR, /* `param` is the value at `next` in the page before. The first request has none. */
    PAGING_LINK,   /* The next URL is at `next` in the answer, or in the Link header when `next` is empty. */
};

struct pages_spec {
    enum paging by;
    const char *param; /* NULL for PAGING_LINK. */
    int64_t start;
    int64_t size;           /* Rows in a full page, so a shorter page is the last. 0 if unknown. */
    const char *size_param; /* Sends `size` under this name. Or NULL. */
    bool in_body;           /* Both parameters are top-level members of the JSON body, not in the query string. */
    struct json_path next;
    int max;
    bool stop_at_max; /* Succeed with `max` pages, instead of failing with `too_large`. */
};

/* One member of `expect`: the answer must hold `value` at `path`. */
struct expectation {
    struct json_path path;
    struct span value; /* JSON, without white space. */
};

/* One type's way to call and to read. */
struct step {
    const char *name;   /* The type's. */
    const char *method; /* In upper case. */
    struct target path;
    struct headers headers;      /* They replace the endpoint's of the same name. */
    const struct template *body; /* NULL sends the item, or without one the query. */

    const struct expectation *expect;
    size_t expect_count;
    struct json_path rows;
    const struct json_path *other_rows; /* Tried in order, in an answer that has nothing at `rows`. */
    size_t other_rows_count;
    struct pages_spec pages;

    bool sends_body; /* False for GET, HEAD and DELETE, unless the type sets `body`. */
    bool text_answer;
    bool rows_optional;

    /* Only after the first step. With none, an item goes to the endpoint that it came from. */
    const char *const *endpoints;
    size_t endpoint_count;
};

struct plan {
    struct span text;
    const struct step *steps;
    int step_count; /* At least 1. */
    bool has_merge;
    struct merge_spec merge; /* Zeroed without `has_merge`. */

    atomic_int holds; /* Private, as is what follows. */
    struct arena *arena;
};

/* Copies `text`, which is a task's `plan`; "{}" is the empty default type. On failure, returns NULL and fills `err`. */
struct plan *plan_parse(struct span text, struct error *err);
/* Both accept NULL. */
struct plan *plan_retain(struct plan *plan);
void plan_release(struct plan *plan);
