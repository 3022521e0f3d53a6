/* task.h: a submitted task, checked against a config and resolved. Any thread. */
#pragma once

#include "common/model/config.h"
#include "common/model/refusal.h"

enum {
    TASK_MAX_BYTES = 64 << 20,
    TASK_MAX_SUBTASKS = 1000000,
    TASK_MAX_ID_LENGTH = 128,
    TASK_HEAD_BYTES = 4096, /* What task_refuse_oversized needs to see. */
    TRACEPARENT_LENGTH = 55,
};

enum id_rule { ID_REQUIRED, ID_OPTIONAL };

/* It borrows from the text and from the config, so both must outlive it. It may be moved. */
struct task {
    char id[TASK_MAX_ID_LENGTH + 1]; /* Empty only under ID_OPTIONAL; the caller then writes one here. */
    struct token digest;             /* Of the text, less any BOM and the space around it. */
    const struct type *type;
    struct span query; /* As written, or "{}". */
    struct span items; /* The array as written, or SPAN_NONE. */
    uint32_t item_count;

    const struct endpoint *const *endpoints; /* Of the first step, in order. At least one, and none twice. */
    uint32_t endpoint_count;
    uint32_t total; /* The first step's subtasks. 0 only for `"items": []`, and `require` is then REQUIRE_ALL. */

    int step_count;
    struct span plan; /* For plan_parse. */
    bool has_merge;
    struct terms terms;
    char traceparent[TRACEPARENT_LENGTH + 1]; /* Valid, or empty. */

    const struct endpoint **own_endpoints; /* Private, as is what follows. */
    struct buffer own_plan;
};

/* On success the caller frees `task`. On failure there is nothing to free, and `refusal` has the id if it can be read,
 * even from broken JSON. */
bool task_parse(struct span text, const struct config *config, enum id_rule id_rule, struct task *task,
                struct refusal *refusal);
/* Accepts a zeroed task. */
void task_free(struct task *task);

/* The `too_large` refusal for a text of `length` bytes, of which `head` is the start. */
void task_refuse_oversized(struct span head, size_t length, struct refusal *refusal);

bool task_id_is_valid(struct span id);
/* Whether it is a W3C trace context of TRACEPARENT_LENGTH characters. */
bool traceparent_is_valid(struct span text);
