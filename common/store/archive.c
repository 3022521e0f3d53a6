#include "common/store/archive.h"

#include <inttypes.h>
#include <stdio.h>

#include "lua_scripts.h"

static struct redis_command read_command(const struct shard *shard, struct ended_round round) {
    struct redis_command command = shard_script(shard, &script_archive_read);
    command_add(&command, round.id);
    command_add_integer(&command, round.started_ms);
    return command;
}

bool archive_read_query(struct shard *shard, struct ended_round round, struct buffer *query, struct error *err) {
    struct redis_command command = read_command(shard, round);
    command_add_text(&command, "query");
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;
    buffer_append(query, reply_span(reply));
    freeReplyObject(reply);
    return true;
}

static bool take_large(struct shard *shard, struct span id, struct archived_answer answer, archive_answer_fn *take,
                       void *ctx, struct error *err) {
    char suffix[24];
    snprintf(suffix, sizeof suffix, "-%" PRId64, answer.index);
    struct redis_command command = COMMAND("GET");
    shard_add_task_key(shard, &command, id, suffix);
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;
    answer.text = reply_span(reply);
    bool is_taken = !answer.text.data || take(ctx, &answer, err);
    freeReplyObject(reply);
    return is_taken;
}

bool archive_read_answers(struct shard *shard, struct ended_round round, archive_answer_fn *take, void *ctx,
                          struct error *err) {
    int64_t first = 0;
    bool is_taken = true;
    do {
        struct redis_command command = read_command(shard, round);
        command_add_integer(&command, first);
        redisReply *reply = shard_call(shard, &command, err);
        if (!reply) return false;
        struct reply_reader reader = reply_read(reply);
        first = reply_next_integer(&reader);
        while (is_taken && reply_has_more(&reader)) {
            struct archived_answer answer = {.index = reply_next_integer(&reader)};
            answer.endpoint = reply_next_span(&reader);
            answer.text = reply_next_span(&reader);
            is_taken = answer.text.data ? take(ctx, &answer, err) : take_large(shard, round.id, answer, take, ctx, err);
        }
        freeReplyObject(reply);
    } while (is_taken && first > 0);
    return is_taken;
}

bool archive_publish(struct shard *shard, struct event_id position, int64_t gap_count, struct error *err) {
    struct redis_command command = shard_script(shard, &script_archive_publish);
    command_add_text(&command, event_id_format(position).text);
    command_add_integer(&command, gap_count);
    return shard_run(shard, &command, err);
}
