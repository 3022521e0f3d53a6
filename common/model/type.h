/* type.h: a kind of task, ready for admission: its plan, its endpoints and its defaults. Owned by its config. */
#pragma once

#include "common/model/endpoint.h"
#include "common/model/plan.h"

enum { REQUIRE_ALL = -1, REQUIRE_UNSET = -2 };

/* What a type sets and a task may change. */
struct terms {
    int64_t require; /* A count or REQUIRE_ALL. Only a type's can be REQUIRE_UNSET. */
    int64_t enough;  /* 0 for none. */
    int64_t deadline_ms;
    int64_t ttl_ms;
    int64_t max_bytes; /* For all of the task's answers together. */
};

struct endpoint_list {
    const struct endpoint *const *list;
    size_t count;
};

struct type {
    const char *name;
    const char *description; /* Or NULL. */
    struct step step;
    const struct type *then; /* Or NULL. */
    int step_count;          /* This one and those after it. */

    struct endpoint_list endpoints; /* Those that it names, else all. */
    struct span items;              /* For a task that gives none. Or SPAN_NONE. */
    struct terms terms;
    bool has_merge;   /* Whether `plan` has one. */
    struct span plan; /* Of a task that gives no merge of its own. */

    /* Private to common/model. */
    const uint8_t *allowed; /* A bit for each endpoint, or NULL if it names none. */
    struct span steps;      /* The plan's `steps` member, or empty. */
};
