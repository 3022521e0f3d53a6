/* shard.h: one connection to one shard, which follows that shard's primary and reconnects by itself.
 *
 * A shard belongs to the thread that runs its loop. It is "up" once it has connected and found the server and the
 * data usable. A command is never sent twice, unless Redis said that it did not run. A command
 * fails with ERROR_UNREACHABLE only when the shard is down, so `on_up` is the moment to try again. */
#pragma once

#include <uv.h>

#include "common/redis/command.h"
#include "common/redis/facts.h"
#include "common/redis/node.h"
#include "common/redis/reply.h"
#include "common/store/address.h"
#include "common/store/script.h"

struct shard;

/* Any may be NULL. None runs inside a call into the shard. */
struct shard_events {
    void (*on_up)(void *ctx, struct shard *shard);
    /* After each lost connection and each failed attempt, once the pending callbacks have run. */
    void (*on_down)(void *ctx, struct shard *shard, const struct error *cause);
    void *ctx;
};

/* Exactly one of `reply` and `failure` is set; an error reply is a failure. Both are valid only during the call. */
typedef void shard_reply_fn(void *ctx, const redisReply *reply, const struct error *failure);

/* Borrows `loop` and `address`. */
struct shard *shard_open(uv_loop_t *loop, const struct store_address *address, int index, struct shard_events events);
/* Runs every pending callback with a failure, then frees the shard. No event follows. Commands sent from those
 * callbacks fail too, before this returns. Not for use inside the shard's own callbacks. */
void shard_close(struct shard *shard);

bool shard_is_up(const struct shard *shard);
int shard_index(const struct shard *shard);
/* The node of the latest connection, and what it said about itself. */
const struct redis_node *shard_node(const struct shard *shard);
const struct redis_facts *shard_facts(const struct shard *shard);

/* The rest is for the store's own files: nothing above the store knows a key or a command. */

/* Append the next argument: "<prefix><namespace>:<name>", "<prefix><namespace>:v1:<name><detail>" and
 * "<prefix><id><suffix>". lua/lib/keys.lua lists the names. */
void shard_add_public_key(const struct shard *shard, struct redis_command *command, const char *name);
void shard_add_private_key(const struct shard *shard, struct redis_command *command, const char *name,
                           struct span detail);
void shard_add_task_key(const struct shard *shard, struct redis_command *command, struct span id, const char *suffix);

/* Starts "EVALSHA <sha> 1 <prefix><namespace>:format <prefix>". The script's own arguments follow. */
struct redis_command shard_script(const struct shard *shard, const struct script *script);

/* Takes `command`. `done`, if not NULL, runs exactly once and never inside this call; on a shard that is down it gets
 * ERROR_UNREACHABLE at the loop's next turn. A script that Redis lacks is loaded and sent again, so a script may
 * overtake an unanswered one. */
void shard_send(struct shard *shard, struct redis_command *command, shard_reply_fn *done, void *ctx);
/* Takes `command`, and runs the shard's loop until it is answered, connecting first if need be. Only for a shard of a
 * blocking store. The caller frees the reply with freeReplyObject. NULL on failure. */
redisReply *shard_call(struct shard *shard, struct redis_command *command, struct error *err);
/* The same, for a command whose reply says nothing. */
bool shard_run(struct shard *shard, struct redis_command *command, struct error *err);
/* Runs the shard's loop until it is up, or one attempt has failed. Only for a shard of a blocking store. */
bool shard_connect(struct shard *shard, struct error *err);
/* While set, a blocking shard fails at once instead of waiting out a timeout. For a caller that has it from another
 * connection that the shard is down. */
void shard_presume_down(struct shard *shard, bool is_down);
/* Connects, and records this format and this --shards as the fleet's. A daemon's shard does so by itself; a blocking
 * one only looks, so call this before it adds a task. */
bool shard_adopt(struct shard *shard, struct error *err);

/* For store.c. Shards close together in steps, since the callbacks of one may send to another: see link_stop. */
struct shard *shard_open_blocking(uv_loop_t *loop, const struct store_address *address, int index);
void shard_stop(struct shard *shard);
bool shard_drain(struct shard *shard);
