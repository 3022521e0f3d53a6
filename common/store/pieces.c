#include "common/store/pieces.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_CALLS_TO_DROP_RUNS = 256 };

static void add_key(const struct snapshot *snapshot, const struct shard *shard, struct redis_command *command,
                    enum piece_source source, uint32_t index) {
    char name[sizeof "run:4294967295:"];
    if (source == FROM_RUN) {
        snprintf(name, sizeof name, "run:%" PRIu32 ":", index);
        shard_add_private_key(shard, command, name, buffer_span(&snapshot->id));
    } else {
        snprintf(name, sizeof name, "-%" PRIu32, index);
        shard_add_task_key(shard, command, buffer_span(&snapshot->id), name);
    }
}

/* Replies to plain commands come in the order sent. */
struct pipeline {
    struct piecewise *strings;
    size_t answered;
    size_t length;
    bool failed;
    struct error *err;
};

/* GETRANGE gives nothing both past the end and for a missing key. Reading one byte again tells the two apart. */
static size_t overlap_of(const struct piecewise *string) { return string->offset > 0; }

static void on_piece(void *ctx, const redisReply *reply, const struct error *failure) {
    struct pipeline *pipeline = ctx;
    struct piecewise *string = &pipeline->strings[pipeline->answered++];
    bool is_other_type = failure && strstr(failure->message, "WRONGTYPE");
    if (failure && !is_other_type && !pipeline->failed) {
        pipeline->failed = true;
        *pipeline->err = *failure;
    }
    if (pipeline->failed) return;
    struct span piece = span_skip(reply_span(reply), overlap_of(string));
    buffer_append(&string->bytes, piece);
    string->offset += (int64_t)piece.length;
    string->is_gone = reply_span(reply).length == 0;
    string->has_ended = piece.length < pipeline->length;
}

bool pieces_read(const struct snapshot *snapshot, struct store *store, struct piecewise *strings, size_t count,
                 size_t length, struct error *err) {
    struct shard *shard = store_shard(store, snapshot->shard);
    if (!shard_connect(shard, err)) return false;
    struct pipeline pipeline = {.strings = strings, .length = length, .err = err};
    for (const struct piecewise *string = strings; string < strings + count; string++) {
        struct redis_command command = COMMAND("GETRANGE");
        add_key(snapshot, shard, &command, string->source, string->index);
        command_add_integer(&command, string->offset - (int64_t)overlap_of(string));
        command_add_integer(&command, string->offset + (int64_t)length - 1);
        shard_send(shard, &command, on_piece, &pipeline);
    }
    while (pipeline.answered < count) uv_run(store_loop(store), UV_RUN_ONCE);
    return !pipeline.failed;
}

bool pieces_read_result(struct snapshot *snapshot, struct store *store, int64_t first, int64_t count,
                        struct buffer *lines, struct error *err) {
    struct shard *shard = store_shard(store, snapshot->shard);
    struct redis_command command = COMMAND("LRANGE");
    shard_add_task_key(shard, &command, buffer_span(&snapshot->id), ":result");
    command_add_integer(&command, first);
    command_add_integer(&command, first + count - 1);
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;

    buffer_truncate(lines, 0);
    for (struct reply_reader reader = reply_read(reply); reply_has_more(&reader); count--) {
        buffer_append(lines, reply_next_span(&reader));
        buffer_append_byte(lines, '\n');
    }
    freeReplyObject(reply);
    return count == 0 || snapshot_note_loss(snapshot, ":result", err);
}

/* Even UNLINK frees a string on Redis's main thread, at some milliseconds for a large one. So each call takes few. */
bool pieces_drop_runs(const struct snapshot *snapshot, struct store *store, struct error *err) {
    struct shard *shard = store_shard(store, snapshot->shard);
    size_t left = 0;
    for (size_t i = 0; i < snapshot->answer_count; i++) left += snapshot->answers[i].has_run;
    size_t at_once = left / MOST_CALLS_TO_DROP_RUNS + 1;

    for (const struct answer_ref *answer = snapshot->answers; left > 0;) {
        struct redis_command command = COMMAND("UNLINK");
        for (; left > 0 && command.count <= at_once; answer++) {
            if (answer->has_run) add_key(snapshot, shard, &command, FROM_RUN, answer->index);
            left -= answer->has_run;
        }
        if (!shard_run(shard, &command, err)) return false;
    }
    return true;
}
