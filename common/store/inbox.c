#include "common/store/inbox.h"

#include "common/model/task.h"
#include "lua_scripts.h"

/* Also how long a batch can lie untouched, if its dispatcher died and no other was woken. */
enum { AWAIT_SECONDS = 3 };

void inbox_await(struct shard *shard, enum inbox inbox, shard_reply_fn *done, void *ctx) {
    const char *name = inbox == INBOX_SUBMIT ? "submit" : "cancel";
    struct redis_command command = {.blocks_ms = AWAIT_SECONDS * INT64_C(1000)};
    command_add_text(&command, "BLMOVE");
    shard_add_public_key(shard, &command, name);
    shard_add_public_key(shard, &command, name);
    command_add_text(&command, "RIGHT");
    command_add_text(&command, "RIGHT");
    command_add_integer(&command, AWAIT_SECONDS);
    shard_send(shard, &command, done, ctx);
}

void inbox_take(struct shard *shard, shard_reply_fn *done, void *ctx) {
    struct redis_command command = shard_script(shard, &script_take);
    command_add_text(&command, token_random().text);
    command_add_integer(&command, INBOX_BATCH_MAX);
    command_add_integer(&command, TASK_MAX_BYTES);
    command_add_integer(&command, TASK_HEAD_BYTES);
    shard_send(shard, &command, done, ctx);
}

void inbox_read_batch(const redisReply *reply, struct inbox_batch *batch) {
    struct reply_reader reader = reply_read(reply);
    batch->has_config = span_is(reply_next_span(&reader), "taken");
    batch->token = reply_next_span(&reader);
    for (batch->count = 0; reply_has_more(&reader) && batch->count < INBOX_BATCH_MAX; batch->count++) {
        batch->entries[batch->count].length = (size_t)reply_next_integer(&reader);
        batch->entries[batch->count].text = reply_next_span(&reader);
    }
}

bool inbox_push(struct shard *shard, struct span task, struct error *err) {
    struct redis_command command = COMMAND("LPUSH");
    shard_add_public_key(shard, &command, "submit");
    command_add(&command, task);
    return shard_run(shard, &command, err);
}
