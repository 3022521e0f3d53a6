#include "common/store/status.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/store/marks.h"
#include "lua_scripts.h"

enum { FIELDS_OF_A_SUBTASK = 6 };

const char *task_state_name(enum task_state state) {
    static const char *const names[] = {[TASK_ONGOING] = "ongoing", [TASK_END] = "end", [TASK_ERROR] = "error"};
    return names[state];
}

enum task_state task_state_parse(struct span name) {
    return span_is(name, "ongoing") ? TASK_ONGOING : span_is(name, "end") ? TASK_END : TASK_ERROR;
}

const char *subtask_state_name(enum subtask_state state) {
    static const char *const names[] = {
        [SUBTASK_WAITING] = "waiting", [SUBTASK_RUNNING] = "running", [SUBTASK_SUCCEEDED] = "succeeded",
        [SUBTASK_FAILED] = "failed",   [SUBTASK_SKIPPED] = "skipped",
    };
    return names[state];
}

static struct redis_command status_command(const struct shard *shard, const struct status_request *request) {
    struct redis_command command = shard_script(shard, &script_status);
    command_add(&command, request->id);
    command_add_integer(&command, clamp(request->offset, 0, UINT32_MAX));
    command_add_integer(&command, clamp(request->limit, 0, STATUS_MAX_SUBTASKS));
    command_add_integer(&command, request->only_failed);
    return command;
}

static enum subtask_state state_of(const struct mark *mark, bool is_claimed) {
    if (mark_succeeded(mark)) return SUBTASK_SUCCEEDED;
    if (mark->state == MARK_SKIPPED) return SUBTASK_SKIPPED;
    if (mark->state != MARK_UNSETTLED) return SUBTASK_FAILED;
    return is_claimed ? SUBTASK_RUNNING : SUBTASK_WAITING;
}

static void read_subtask(struct reply_reader *reader, struct subtask_status *subtask) {
    subtask->index = reply_next_integer(reader);
    subtask->endpoint = reply_next_span(reader);
    subtask->step = (int)reply_next_integer(reader);
    struct span bytes = reply_next_span(reader);
    struct mark mark = bytes.length == MARK_SIZE ? mark_decode(bytes.data) : (struct mark){0};
    subtask->state = state_of(&mark, reply_next_integer(reader));
    subtask->error = reply_next_span(reader);
    subtask->attempts = mark.attempts + (subtask->state == SUBTASK_RUNNING);
    subtask->round = mark.round;
    subtask->started_ms = mark.started_ms;
    subtask->duration_ms = mark.duration_ms;
    subtask->row_count = mark.row_count;
}

static bool read_status(const redisReply *reply, struct task_status *status, struct error *err) {
    if (reply->type != REDIS_REPLY_ARRAY) return error_set(err, ERROR_NOT_FOUND, NO_SUCH_TASK);
    struct reply_reader reader = reply_read(reply);
    struct span state = reply_next_span(&reader);
    *status = (struct task_status){
        .state = task_state_parse(state),
        .type = reply_next_span(&reader),
    };
    int64_t *numbers[] = {&status->round,  &status->total,      &status->done,     &status->ok,
                          &status->failed, &status->started_ms, &status->ended_ms, &status->now_ms};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) *numbers[i] = reply_next_integer(&reader);
    status->code = reply_next_span(&reader);
    status->reason = reply_next_span(&reader);
    status->next_offset = reply_next_integer(&reader);

    status->subtask_count = (reply->elements - reader.next) / FIELDS_OF_A_SUBTASK;
    status->subtasks = NEW_ARRAY(struct subtask_status, status->subtask_count);
    for (size_t i = 0; i < status->subtask_count; i++) read_subtask(&reader, &status->subtasks[i]);
    return true;
}

bool status_read(struct store *store, const struct status_request *request, struct task_status *status,
                 struct error *err) {
    struct shard *shard = store_shard_of_task(store, request->id, err);
    if (!shard) return false;
    struct redis_command command = status_command(shard, request);
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;
    if (!read_status(reply, status, err)) {
        freeReplyObject(reply);
        return false;
    }
    status->own_reply = reply;
    return true;
}

void status_free(struct task_status *status) {
    free(status->subtasks);
    if (status->own_reply) freeReplyObject(status->own_reply);
    *status = (struct task_status){0};
}

struct pending_status {
    status_fn *done;
    void *ctx;
};

static void on_status_reply(void *ctx, const redisReply *reply, const struct error *failure) {
    struct pending_status *pending = ctx;
    struct task_status status = {0};
    struct error err;
    if (!failure && !read_status(reply, &status, &err)) failure = &err;
    pending->done(pending->ctx, failure ? NULL : &status, failure);
    status_free(&status);
    free(pending);
}

void status_fetch(struct shard *shard, const struct status_request *request, status_fn *done, void *ctx) {
    struct pending_status *pending = NEW(struct pending_status);
    *pending = (struct pending_status){done, ctx};
    struct redis_command command = status_command(shard, request);
    shard_send(shard, &command, on_status_reply, pending);
}
