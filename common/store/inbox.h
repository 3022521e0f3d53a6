/* inbox.h: the two public lists that users push to. Each function that takes `done` is a shard_send. */
#pragma once

#include "common/store/shard.h"

enum inbox { INBOX_SUBMIT, INBOX_CANCEL };

/* Holds the connection until the list has an element, which stays there, or for a few seconds. The reply is nil if
 * none came. A command sent behind it runs the moment that the wait ends. */
void inbox_await(struct shard *shard, enum inbox inbox, shard_reply_fn *done, void *ctx);

enum { INBOX_BATCH_MAX = 32 };

/* It points into the reply. */
struct inbox_batch {
    bool has_config;
    struct span token;
    size_t count;
    struct {
        struct span text; /* Only the start, of one over TASK_MAX_BYTES. */
        size_t length;
    } entries[INBOX_BATCH_MAX];
};

/* Asks for the oldest submissions. They stay in Redis until they are admitted. */
void inbox_take(struct shard *shard, shard_reply_fn *done, void *ctx);
void inbox_read_batch(const redisReply *reply, struct inbox_batch *batch);

/* What a user does with LPUSH. Needs a blocking store. */
bool inbox_push(struct shard *shard, struct span task, struct error *err);
