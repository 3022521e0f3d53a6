#include "common/store/progress.h"

#include "common/base/alloc.h"
#include "lua_scripts.h"

struct pending_progress {
    progress_fn *done;
    void *ctx;
};

static void on_reply(void *ctx, const redisReply *reply, const struct error *failure) {
    struct pending_progress *pending = ctx;
    struct span word = reply_span(reply);
    struct error err;
    if (!failure && !word.data) {
        error_set(&err, ERROR_NOT_FOUND, "no such task: it is unknown, has expired, or is not yet admitted");
        failure = &err;
    }
    enum task_state state = span_is(word, "ongoing") ? TASK_ONGOING : span_is(word, "end") ? TASK_END : TASK_ERROR;
    pending->done(pending->ctx, state, failure);
    free(pending);
}

void progress_fetch(struct shard *shard, struct span id, progress_fn *done, void *ctx) {
    struct pending_progress *pending = NEW(struct pending_progress);
    *pending = (struct pending_progress){done, ctx};
    struct redis_command command = shard_script(shard, &script_progress);
    command_add(&command, id);
    shard_send(shard, &command, on_reply, pending);
}
