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

struct census {
    struct redis_client client;
    const struct store_address *address;
    census_done_fn *done;
    void *ctx;

    struct timer *step; /* A link cannot be closed from its own event. */
    struct link *link;
    int shard, shard_count;
    struct error failure;
};

static struct redis_command greeting(void *ctx, const struct redis_facts *facts) {
    const struct census *census = ctx;
    return hello_command(census->address, census->shard, facts, HELLO_LOOK);
}

static void on_up(void *ctx, const redisReply *reply) {
    struct census *census = ctx;
    int64_t recorded = reply_integer(reply);
    if (census->shard == 0 && recorded != census->address->shards)
        census->shard_count = (int)clamp(recorded, 1, MAX_SHARDS);
    census->shard++;
    timer_set(census->step, 0);
}

static void on_down(void *ctx, const struct error *cause) {
    struct census *census = ctx;
    census->failure = *cause;
    timer_set(census->step, 0);
}

void census_cancel(struct census *census) {
    if (!census) return;
    if (census->link) link_close(census->link);
    timer_close(census->step);
    free(census);
}

static void on_step(void *ctx) {
    struct census *census = ctx;
    if (census->failure.kind != ERROR_NONE || census->shard == census->shard_count) {
        struct census ended = *census;
        census_cancel(census);
        ended.done(ended.ctx, ended.failure.kind != ERROR_NONE ? &ended.failure : NULL);
        return;
    }
    if (census->link) link_close(census->link);
    struct link_events events = {.greeting = greeting, .on_up = on_up, .on_down = on_down, .ctx = census};
    census->link = link_open(&census->client, address_slot(census->address, census->shard), events);
    link_connect(census->link);
}

struct census *census_start(const struct redis_client *client, const struct store_address *address,
                            census_done_fn *done, void *ctx) {
    struct census *census = NEW(struct census);
    *census = (struct census){.client = *client, .address = address, .done = done, .ctx = ctx, .shard_count = 1};
    census->step = timer_open(client->loop, on_step, census);
    timer_set(census->step, 0);
    return census;
}
