/* status.h: where a task and its subtasks stand. */
#pragma once

#include "common/store/store.h"

enum { STATUS_MAX_SUBTASKS = 1000 };

struct status_request {
    struct span id;
    int64_t offset;   /* The first subtask's index. */
    int64_t limit;    /* 0 gives no subtasks. More than STATUS_MAX_SUBTASKS gives that many. */
    bool only_failed; /* A page may then be short, or empty, before the last. */
};

#define NO_SUCH_TASK "no such task: it is unknown, has expired, or is not yet admitted"

enum task_state { TASK_ONGOING, TASK_END, TASK_ERROR };
enum subtask_state { SUBTASK_WAITING, SUBTASK_RUNNING, SUBTASK_SUCCEEDED, SUBTASK_FAILED, SUBTASK_SKIPPED };

const char *task_state_name(enum task_state state);
enum task_state task_state_parse(struct span name);
const char *subtask_state_name(enum subtask_state state);

struct subtask_status {
    int64_t index;
    struct span endpoint;
    int step;
    enum subtask_state state;
    int attempts;
    int round;          /* In which it last ran, or 0. */
    int64_t started_ms; /* Of the last attempt that has ended, since that round began. */
    int64_t duration_ms;
    int64_t row_count;
    struct span error; /* JSON, or SPAN_NONE. */
};

/* Its spans point into a reply. */
struct task_status {
    enum task_state state;
    struct span type;
    int64_t round, total, done, ok, failed;
    int64_t started_ms, ended_ms, now_ms; /* Of this round, by Redis's clock. `ended_ms` is 0 while ongoing. */
    struct span code, reason;             /* SPAN_NONE unless it is `error`. */
    struct subtask_status *subtasks;
    size_t subtask_count;
    int64_t next_offset; /* Where the next page starts. At least `total` after the last. */

    redisReply *own_reply; /* Private. */
};

/* Both fail with ERROR_NOT_FOUND for an id that is not a task's, whatever other key has that name. */

/* Needs a blocking store. On success the caller frees `status`. */
bool status_read(struct store *store, const struct status_request *request, struct task_status *status,
                 struct error *err);
void status_free(struct task_status *status);

/* Exactly one of `status` and `failure` is set, and valid only during the call. */
typedef void status_fn(void *ctx, const struct task_status *status, const struct error *failure);
/* `shard` is the id's. `done` runs once, and never inside this call. */
void status_fetch(struct shard *shard, const struct status_request *request, status_fn *done, void *ctx);
