#include "common/store/hello.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/timer.h"
#include "lua_scripts.h"

struct redis_command hello_command(const struct store_address *address, int shard, const struct redis_facts *facts,
                                   enum hello_intent intent) {
    struct buffer key = {0};
    buffer_append_text(&key, address->key_prefix);
    address_append_namespace(address, shard, &key);
    buffer_append_text(&key, ":format");
    struct redis_command command =
        COMMAND("EVALSHA", script_hello.sha, "1", buffer_text(&key), address->key_prefix, address->namespace_name);
    buffer_free(&key);
    command.script = script_hello.source;
    command_add_integer(&command, address->shards);
    command_add_text(&command, facts->mode == REDIS_CLUSTER ? "slot" : "server");
    command_add_text(&command, intent == HELLO_ADOPT ? "adopt" : "look");
    return command;
}

struct roll_call {
    struct redis_client client;
    const struct store_address *address;
    roll_call_done_fn *done;
    void *ctx;

    struct timer *step; /* A link cannot be closed from its own event. */
    struct link *link;
    int shard, shard_count;
    struct error failure;
};

static struct redis_command greeting(void *ctx, const struct redis_facts *facts) {
    const struct roll_call *roll_call = ctx;
    return hello_command(roll_call->address, roll_call->shard, facts, HELLO_LOOK);
}

static void on_up(void *ctx, const redisReply *reply) {
    struct roll_call *roll_call = ctx;
    int64_t recorded = reply_integer(reply);
    if (roll_call->shard == 0 && recorded != roll_call->address->shards)
        roll_call->shard_count = (int)clamp(recorded, 1, MAX_SHARDS);
    roll_call->shard++;
    timer_set(roll_call->step, 0);
}

static void on_down(void *ctx, const struct error *cause) {
    struct roll_call *roll_call = ctx;
    roll_call->failure = *cause;
    timer_set(roll_call->step, 0);
}

void roll_call_cancel(struct roll_call *roll_call) {
    if (!roll_call) return;
    if (roll_call->link) link_close(roll_call->link);
    timer_close(roll_call->step);
    free(roll_call);
}

static void on_step(void *ctx) {
    struct roll_call *roll_call = ctx;
    if (roll_call->failure.kind != ERROR_NONE || roll_call->shard == roll_call->shard_count) {
        struct roll_call ended = *roll_call;
        roll_call_cancel(roll_call);
        ended.done(ended.ctx, ended.failure.kind != ERROR_NONE ? &ended.failure : NULL);
        return;
    }
    if (roll_call->link) link_close(roll_call->link);
    struct link_events events = {.greeting = greeting, .on_up = on_up, .on_down = on_down, .ctx = roll_call};
    roll_call->link = link_open(&roll_call->client, address_slot(roll_call->address, roll_call->shard), events);
    link_connect(roll_call->link);
}

struct roll_call *roll_call_start(const struct redis_client *client, const struct store_address *address,
                                  roll_call_done_fn *done, void *ctx) {
    struct roll_call *roll_call = NEW(struct roll_call);
    *roll_call = (struct roll_call){.client = *client, .address = address, .done = done, .ctx = ctx, .shard_count = 1};
    roll_call->step = timer_open(client->loop, on_step, roll_call);
    timer_set(roll_call->step, 0);
    return roll_call;
}
