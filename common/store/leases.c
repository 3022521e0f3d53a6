#include "common/store/leases.h"

#include "lua_scripts.h"

struct redis_command lease_script(const struct shard *shard, const struct script *script, struct holder holder) {
    struct redis_command command = shard_script(shard, script);
    command_add_text(&command, holder.worker_id);
    command_add_integer(&command, holder.epoch);
    return command;
}

void lease_resume(struct shard *shard, struct holder holder, struct span load, struct span claims, shard_reply_fn *done,
                  void *ctx) {
    struct redis_command command = lease_script(shard, &script_resume, holder);
    command_add(&command, load);
    command_add(&command, claims);
    shard_send(shard, &command, done, ctx);
}

bool lease_claim_stands(const redisReply *resumed, size_t line) {
    struct reply_reader reader = reply_read(resumed);
    reply_next(&reader);
    struct span digits = reply_next_span(&reader);
    return line < digits.length && digits.data[line] == '1';
}

void lease_renew(struct shard *shard, const char *worker_id, struct span load, shard_reply_fn *done, void *ctx) {
    struct redis_command command = shard_script(shard, &script_heartbeat);
    command_add_text(&command, worker_id);
    command_add(&command, load);
    shard_send(shard, &command, done, ctx);
}

bool lease_read_renewal(const redisReply *reply, struct span *ready) {
    struct reply_reader reader = reply_read(reply);
    bool renewed = span_is(reply_next_span(&reader), "renewed");
    *ready = reply_next_span(&reader);
    return renewed;
}

void lease_leave(struct shard *shard, const char *worker_id, shard_reply_fn *done, void *ctx) {
    struct redis_command command = shard_script(shard, &script_leave);
    command_add_text(&command, worker_id);
    shard_send(shard, &command, done, ctx);
}
