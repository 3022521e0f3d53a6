#include "common/store/tick.h"

#include "lua_scripts.h"

void tick_send(struct shard *shard, const char *dispatcher_id, shard_reply_fn *done, void *ctx) {
    struct redis_command command = shard_script(shard, &script_upkeep);
    command_add_text(&command, dispatcher_id ? dispatcher_id : "");
    shard_send(shard, &command, done, ctx);
}

struct tick tick_read(const redisReply *reply) {
    struct reply_reader reader = reply_read(reply);
    struct tick tick = {.next_in_ms = reply_next_integer(&reader)};
    tick.chore_is_free = reply_next_integer(&reader);
    tick.config_digest = reply_next_span(&reader);
    return tick;
}
