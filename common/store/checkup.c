#include "common/store/checkup.h"

#include "common/base/alloc.h"
#include "common/redis/slots.h"
#include "lua_scripts.h"

bool checkup_read(struct shard *shard, struct checkup *checkup, struct error *err) {
    struct redis_command command = shard_script(shard, &script_checkup);
    command_add_text(&command, DAEMON_COMMANDS);
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;

    struct reply_reader reader = reply_read(reply);
    *checkup = (struct checkup){.dispatchers = json_array(), .workers = json_array()};
    checkup->knows_denials = reply_next_integer(&reader);
    checkup->denials = span_copy(reply_next_span(&reader));
    for (struct span lines = reply_next_span(&reader), id; span_split(&lines, '\n', &id);)
        json_array_append_new(checkup->dispatchers, json_stringn(id.data, id.length));
    while (reply_has_more(&reader)) {
        struct span load = reply_next_span(&reader);
        json_array_append_new(checkup->workers, json_loadb(load.data, load.length, 0, NULL));
    }
    freeReplyObject(reply);
    return true;
}

void checkup_free(struct checkup *checkup) {
    free(checkup->denials);
    json_decref(checkup->dispatchers);
    json_decref(checkup->workers);
    *checkup = (struct checkup){0};
}

bool checkup_primaries(struct shard *shard, struct node_list *primaries, struct error *err) {
    struct redis_command command = COMMAND("CLUSTER", "SLOTS");
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;
    slots_list_primaries(reply, shard_node(shard), primaries);
    freeReplyObject(reply);
    return true;
}

bool checkup_needs_full_coverage(struct shard *shard) {
    struct redis_command command = COMMAND("CONFIG", "GET", "cluster-require-full-coverage");
    struct error ignored;
    redisReply *reply = shard_call(shard, &command, &ignored);
    struct reply_reader reader = reply_read(reply);
    reply_next(&reader);
    bool needs = span_is(reply_next_span(&reader), "yes");
    freeReplyObject(reply);
    return needs;
}
