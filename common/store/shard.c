#include "common/store/shard.h"

#include "common/base/alloc.h"
#include "common/store/hello.h"

/* A blocking shard waits this long for a slot that is on the move. */
enum { REDIRECT_TRIES = 40, REDIRECT_PAUSE_MS = 50 };
/* Most scripts' arguments then need one allocation. */
enum { SCRIPT_BYTES = 480 };

struct shard {
    struct redis_client client;
    const struct store_address *address;
    int index;
    struct shard_events events;
    struct buffer key_start; /* "<prefix><namespace>:" */

    struct link *link;
    struct roll_call *roll_call;
    bool greeted; /* The data is usable. Until then the link carries only hello. */
    bool adopted;
    bool is_presumed_down;
    struct error cause; /* Of being down. Cleared when a blocking shard starts an attempt. */
};

/* Coming up */

static void come_up(struct shard *shard) {
    shard->greeted = true;
    if (shard->client.blocking) uv_stop(shard->client.loop);
    if (shard->events.on_up) shard->events.on_up(shard->events.ctx, shard);
}

static struct redis_command greeting(void *ctx, const struct redis_facts *facts) {
    const struct shard *shard = ctx;
    bool look = shard->client.blocking || facts->mode == REDIS_CLUSTER;
    return hello_command(shard->address, shard->index, facts, look ? HELLO_LOOK : HELLO_ADOPT);
}

static struct redis_command adoption(const struct shard *shard) {
    return hello_command(shard->address, shard->index, shard_facts(shard), HELLO_ADOPT);
}

static void on_adopted(void *ctx, const redisReply *reply, const struct error *failure) {
    struct shard *shard = ctx;
    if (reply)
        come_up(shard);
    else if (link_is_up(shard->link))
        link_drop(shard->link, failure);
}

static void on_roll_call_done(void *ctx, const struct error *failure) {
    struct shard *shard = ctx;
    shard->roll_call = NULL;
    if (failure) {
        link_drop(shard->link, failure);
    } else if (shard->client.blocking) {
        come_up(shard);
    } else {
        struct redis_command command = adoption(shard);
        link_send(shard->link, exchange_new(&command, on_adopted, shard));
    }
}

static void on_link_up(void *ctx, const redisReply *reply) {
    struct shard *shard = ctx;
    shard->adopted = reply_integer(reply) == shard->address->shards;
    if (!shard->adopted && shard_facts(shard)->mode == REDIS_CLUSTER)
        shard->roll_call = roll_call_start(&shard->client, shard->address, on_roll_call_done, shard);
    else
        come_up(shard);
}

static void on_link_down(void *ctx, const struct error *cause) {
    struct shard *shard = ctx;
    roll_call_cancel(shard->roll_call);
    shard->roll_call = NULL;
    shard->greeted = false;
    shard->cause = *cause;
    if (shard->client.blocking) uv_stop(shard->client.loop);
    if (shard->events.on_down) shard->events.on_down(shard->events.ctx, shard, cause);
}

/* Opening and closing */

static struct shard *create(struct redis_client client, const struct store_address *address, int index) {
    struct shard *shard = NEW(struct shard);
    *shard = (struct shard){.client = client, .address = address, .index = index};
    buffer_append_text(&shard->key_start, address->key_prefix);
    address_append_namespace(address, index, &shard->key_start);
    buffer_append_byte(&shard->key_start, ':');
    struct link_events events = {.greeting = greeting, .on_up = on_link_up, .on_down = on_link_down, .ctx = shard};
    shard->link = link_open(&client, address_slot(address, index), events);
    return shard;
}

struct shard *shard_open(uv_loop_t *loop, const struct store_address *address, int index, struct shard_events events) {
    struct shard *shard = create((struct redis_client){.loop = loop, .server = address->server}, address, index);
    shard->events = events;
    link_connect(shard->link);
    return shard;
}

struct shard *shard_open_blocking(uv_loop_t *loop, const struct store_address *address, int index) {
    return create((struct redis_client){.loop = loop, .server = address->server, .blocking = true}, address, index);
}

void shard_stop(struct shard *shard) {
    roll_call_cancel(shard->roll_call);
    shard->roll_call = NULL;
    link_stop(shard->link);
}

bool shard_drain(struct shard *shard) { return link_drain(shard->link); }

void shard_close(struct shard *shard) {
    shard_stop(shard);
    link_close(shard->link);
    buffer_free(&shard->key_start);
    free(shard);
}

bool shard_is_up(const struct shard *shard) { return shard->greeted && link_is_up(shard->link); }
int shard_index(const struct shard *shard) { return shard->index; }
const struct redis_node *shard_node(const struct shard *shard) { return link_node(shard->link); }
const struct redis_facts *shard_facts(const struct shard *shard) { return link_facts(shard->link); }

/* Commands */

void shard_add_public_key(const struct shard *shard, struct redis_command *command, const char *name) {
    struct span parts[] = {buffer_span(&shard->key_start), span_of(name)};
    command_add_joined(command, parts, COUNT_OF(parts));
}

void shard_add_private_key(const struct shard *shard, struct redis_command *command, const char *name,
                           struct span detail) {
    struct span parts[] = {buffer_span(&shard->key_start), SPAN("v1:"), span_of(name), detail};
    command_add_joined(command, parts, COUNT_OF(parts));
}

void shard_add_task_key(const struct shard *shard, struct redis_command *command, struct span id, const char *suffix) {
    struct span parts[] = {span_of(shard->address->key_prefix), id, span_of(suffix)};
    command_add_joined(command, parts, COUNT_OF(parts));
}

struct redis_command shard_script(const struct shard *shard, const struct script *script) {
    struct redis_command command = {.script = script->source};
    buffer_reserve(&command.arguments, SCRIPT_BYTES);
    command_add(&command, SPAN("EVALSHA"));
    command_add_text(&command, script->sha);
    command_add(&command, SPAN("1"));
    shard_add_public_key(shard, &command, "format");
    command_add_text(&command, shard->address->key_prefix);
    return command;
}

void shard_send(struct shard *shard, struct redis_command *command, shard_reply_fn *done, void *ctx) {
    (shard->greeted ? link_send : link_refuse)(shard->link, exchange_new(command, done, ctx));
}

/* Blocking use */

static bool connect_once(struct shard *shard) {
    uv_run(shard->client.loop, UV_RUN_NOWAIT); /* Notices a connection that broke while nobody was looking. */
    if (link_is_outdated(shard->link)) {
        struct error cause;
        error_set(&cause, ERROR_UNREACHABLE, "Sentinel has failed over");
        link_drop(shard->link, &cause);
    }
    if (shard_is_up(shard)) return true;
    shard->cause.kind = ERROR_NONE;
    link_connect(shard->link);
    while (!shard_is_up(shard) && shard->cause.kind == ERROR_NONE) uv_run(shard->client.loop, UV_RUN_ONCE);
    return shard_is_up(shard);
}

void shard_presume_down(struct shard *shard, bool is_down) { shard->is_presumed_down = is_down; }

bool shard_connect(struct shard *shard, struct error *err) {
    if (shard->is_presumed_down) return error_set(err, ERROR_UNREACHABLE, "its Redis is down, and the log says why");
    for (int tries = 1; !connect_once(shard); tries++) {
        *err = shard->cause;
        if (!link_was_redirected(shard->link) || tries == REDIRECT_TRIES) return false;
        uv_sleep(REDIRECT_PAUSE_MS);
    }
    return true;
}

struct call {
    uv_loop_t *loop;
    bool answered;
    redisReply *reply;
    struct error *err;
};

static void on_call_answered(void *ctx, const redisReply *reply, const struct error *failure) {
    struct call *call = ctx;
    call->answered = true;
    call->reply = (redisReply *)reply;
    if (failure) *call->err = *failure;
    uv_stop(call->loop);
}

static redisReply *call_once(struct shard *shard, struct redis_command *command, struct error *err) {
    struct call call = {.loop = shard->client.loop, .err = err};
    struct exchange *exchange = exchange_new(command, on_call_answered, &call);
    exchange->lender = command;
    link_send(shard->link, exchange);
    while (!call.answered) uv_run(call.loop, UV_RUN_ONCE);
    return call.reply;
}

redisReply *shard_call(struct shard *shard, struct redis_command *command, struct error *err) {
    redisReply *reply = NULL;
    for (int tries = 0; tries < REDIRECT_TRIES && shard_connect(shard, err); tries++) {
        reply = call_once(shard, command, err);
        if (reply || !link_was_redirected(shard->link)) break;
    }
    command_free(command);
    return reply;
}

bool shard_run(struct shard *shard, struct redis_command *command, struct error *err) {
    redisReply *reply = shard_call(shard, command, err);
    if (!reply) return false;
    freeReplyObject(reply);
    return true;
}

bool shard_adopt(struct shard *shard, struct error *err) {
    if (!shard_connect(shard, err)) return false;
    if (shard->adopted) return true;
    struct redis_command command = adoption(shard);
    redisReply *reply = shard_call(shard, &command, err);
    shard->adopted = reply != NULL;
    freeReplyObject(reply);
    return shard->adopted;
}
