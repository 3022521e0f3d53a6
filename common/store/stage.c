#include "common/store/stage.h"

#include "common/base/alloc.h"
#include "common/json/object.h"

enum { CHUNK_BYTES = 512 * 1024, LIFETIME_MS = 60 * 1000 };

struct upload {
    struct shard *shard;
    struct span rest;
    struct staged *staged;
    stage_done_fn *done;
    void *ctx;
};

static void send_chunk(struct upload *upload);

static struct redis_command on_key(const struct shard *shard, const struct staged *staged, const char *name) {
    struct redis_command command = {0};
    command_add_text(&command, name);
    shard_add_private_key(shard, &command, "stage:", span_of(staged->token.text));
    return command;
}

static void on_chunk_stored(void *ctx, const redisReply *reply, const struct error *failure) {
    (void)reply;
    struct upload *upload = ctx;
    if (!failure && upload->rest.length) {
        send_chunk(upload);
        return;
    }
    if (failure && failure->kind == ERROR_FULL) stage_discard(upload->shard, upload->staged);
    upload->done(upload->ctx, failure);
    free(upload);
}

static void send_chunk(struct upload *upload) {
    bool is_first = upload->rest.length == upload->staged->length;
    struct redis_command write = on_key(upload->shard, upload->staged, is_first ? "SET" : "APPEND");
    command_add(&write, span_head(upload->rest, CHUNK_BYTES));
    upload->rest = span_skip(upload->rest, CHUNK_BYTES);
    if (is_first) {
        command_add_text(&write, "PX");
        command_add_integer(&write, LIFETIME_MS);
    }
    shard_send(upload->shard, &write, on_chunk_stored, upload);
    if (is_first) return;

    /* APPEND makes the key anew if it was lost. */
    struct redis_command expire = on_key(upload->shard, upload->staged, "PEXPIRE");
    command_add_integer(&expire, LIFETIME_MS);
    shard_send(upload->shard, &expire, NULL, NULL);
}

void stage_upload(struct shard *shard, struct span bytes, struct staged *staged, stage_done_fn *done, void *ctx) {
    *staged = (struct staged){token_random(), bytes.length};
    struct upload *upload = NEW(struct upload);
    *upload = (struct upload){shard, bytes, staged, done, ctx};
    send_chunk(upload);
}

void stage_discard(struct shard *shard, const struct staged *staged) {
    if (staged->length == 0) return;
    struct redis_command command = on_key(shard, staged, "UNLINK");
    shard_send(shard, &command, NULL, NULL);
}

void staged_write_member(const struct staged *staged, const char *name, struct buffer *out) {
    if (staged->length == 0) return;
    object_put(out, span_of(name), SPAN("{"));
    object_put_text(out, "token", span_of(staged->token.text));
    object_put_integer(out, "length", (int64_t)staged->length);
    object_close(out);
}
