#include "common/redis/link.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/timer.h"
#include "common/base/token.h"
#include "common/redis/complaint.h"
#include "common/redis/search.h"
#include "common/redis/sentinel.h"

enum { FIRST_BACKOFF_MS = 10, MAX_BACKOFF_MS = 250, MAX_BACKLOG_BYTES = 1 << 30 };

enum state {
    STATE_DOWN,
    STATE_ASKING_SENTINEL,
    STATE_SEARCHING,
    STATE_GREETING,
    STATE_UP,
    STATE_STOPPED,
};

struct link {
    struct redis_client client;
    int slot;
    struct link_events events;

    enum state state;
    struct sentinel *sentinel;
    struct search *search;
    struct connection *connection;
    struct redis_node node;
    struct redis_facts facts;

    struct timer *reconnect;
    int64_t backoff_ms;
    uint64_t up_since_ms;
    struct error cause; /* Of being down. */
    bool redirected;

    struct timer *refuser;
    struct exchange_queue refused, overflowed;
};

static struct exchange_queue disconnect(struct link *link, enum state state) {
    struct exchange_queue unanswered = {0};
    if (link->connection) unanswered = connection_close(link->connection);
    search_cancel(link->search);
    sentinel_close(link->sentinel);
    link->connection = NULL;
    link->search = NULL;
    link->sentinel = NULL;
    link->state = state;
    return unanswered;
}

static void fail_as_unreachable(const struct link *link, struct exchange_queue exchanges) {
    struct error failure = link->cause;
    failure.kind = ERROR_UNREACHABLE;
    exchange_queue_fail(exchanges, &failure);
}

/* Only a connection that lasted earns a quick retry, so that a server which drops each one is not hammered. */
static void back_off(struct link *link, bool was_up) {
    if (was_up && uv_now(link->client.loop) - link->up_since_ms > MAX_BACKOFF_MS) link->backoff_ms = 0;
    link->backoff_ms = clamp(link->backoff_ms * 2, FIRST_BACKOFF_MS, MAX_BACKOFF_MS);
    if (!link->client.blocking)
        timer_set(link->reconnect, (int64_t)((double)link->backoff_ms * (1 + random_fraction()) / 2));
}

/* `culprit`, if any, is the exchange whose reply was the cause. */
static void go_down(struct link *link, const struct error *cause, struct exchange *culprit, bool redirected) {
    link->cause = *cause;
    link->redirected = redirected;
    if (link->connection) directory_demote(link->client.server->directory, &link->node);
    if (link->sentinel && link->state != STATE_ASKING_SENTINEL) sentinel_doubt(link->sentinel);
    back_off(link, link->state == STATE_UP);
    struct exchange_queue unanswered = disconnect(link, STATE_DOWN);
    if (culprit) exchange_finish(culprit, NULL, &link->cause);
    fail_as_unreachable(link, unanswered);
    if (link->events.on_down) link->events.on_down(link->events.ctx, &link->cause);
}

void link_drop(struct link *link, const struct error *cause) { go_down(link, cause, NULL, false); }

static void on_lost(void *ctx, const struct error *cause) {
    struct link *link = ctx;
    struct error placed = *cause;
    error_wrap(&placed, "Redis at %s", node_name(&link->node).text);
    link_drop(link, &placed);
}

static void on_refused(struct link *link, struct exchange *exchange, redisReply *reply) {
    struct error failure;
    enum remedy remedy = complaint_read(reply->str, &failure);
    freeReplyObject(reply);
    if (remedy == REMEDY_SEND_SCRIPT && exchange->command.script) {
        command_spell_out_script(&exchange->command);
        connection_send(link->connection, exchange);
    } else if (remedy == REMEDY_RECONNECT || remedy == REMEDY_REDIRECT || link->state == STATE_GREETING) {
        error_wrap(&failure, "Redis at %s", node_name(&link->node).text);
        go_down(link, &failure, exchange, remedy == REMEDY_REDIRECT);
    } else {
        exchange_finish(exchange, NULL, &failure);
    }
}

static void on_reply(void *ctx, struct exchange *exchange, redisReply *reply) {
    struct link *link = ctx;
    if (reply->type == REDIS_REPLY_ERROR) {
        on_refused(link, exchange, reply);
        return;
    }
    if (link->state == STATE_GREETING) {
        link->state = STATE_UP;
        link->up_since_ms = uv_now(link->client.loop);
        link->events.on_up(link->events.ctx, reply);
    }
    exchange_finish(exchange, reply, NULL);
}

static void on_message(void *ctx, struct span channel, struct span payload) {
    struct link *link = ctx;
    link->events.on_message(link->events.ctx, channel, payload);
}

static void on_idle(void *ctx) {
    struct link *link = ctx;
    struct redis_command ping = COMMAND("PING");
    connection_send(link->connection, exchange_new(&ping, NULL, NULL));
}

static void on_found(void *ctx, struct connection *connection, const struct redis_facts *facts,
                     const struct error *failure) {
    struct link *link = ctx;
    link->search = NULL;
    if (failure) {
        link_drop(link, failure);
        return;
    }
    link->state = STATE_GREETING;
    link->connection = connection;
    link->node = *connection_node(connection);
    link->facts = *facts;
    if (link->sentinel) directory_set_primary(link->client.server->directory, &link->node);
    connection_hand_over(
        connection,
        (struct connection_events){on_reply, on_lost, link->events.on_message ? on_message : NULL, on_idle, link});
    struct redis_command greeting = link->events.greeting(link->events.ctx, facts);
    connection_send(connection, exchange_new(&greeting, NULL, NULL));
}

static void start_search(struct link *link, const struct redis_node *only) {
    link->state = STATE_SEARCHING;
    if (only) link->node = *only;
    link->search = search_start(&link->client, only, link->slot, on_found, link);
}

/* Losing the Sentinels is no reason to leave a primary that works. */
static void on_sentinel_told(void *ctx, const struct redis_node *primary, const struct error *failure) {
    struct link *link = ctx;
    if (link->state == STATE_ASKING_SENTINEL) {
        if (failure)
            link_drop(link, failure);
        else
            start_search(link, primary);
    } else if (!failure && !node_equal(primary, &link->node)) {
        struct error cause;
        error_set(&cause, ERROR_UNREACHABLE, "Redis at %s: Sentinel has failed over to %s", node_name(&link->node).text,
                  node_name(primary).text);
        sentinel_close(link->sentinel); /* This one is not in doubt: it is the first to know. */
        link->sentinel = NULL;
        link_drop(link, &cause);
    }
}

void link_connect(struct link *link) {
    if (link->state != STATE_DOWN) return;
    timer_stop(link->reconnect);
    if (link->client.server->url.sentinel_name) {
        link->state = STATE_ASKING_SENTINEL;
        link->sentinel = sentinel_open(&link->client, on_sentinel_told, link);
    } else {
        start_search(link, NULL);
    }
}

static void on_reconnect_due(void *ctx) { link_connect(ctx); }

bool link_drain(struct link *link) {
    struct exchange_queue refused = link->refused, overflowed = link->overflowed;
    link->refused = link->overflowed = (struct exchange_queue){0};
    fail_as_unreachable(link, refused);
    struct error failure;
    error_set(&failure, ERROR_SYSTEM, "over %d MiB of commands are waiting for Redis", MAX_BACKLOG_BYTES >> 20);
    exchange_queue_fail(overflowed, &failure);
    return refused.first || overflowed.first;
}

static void on_refusals_due(void *ctx) { link_drain(ctx); }

void link_refuse(struct link *link, struct exchange *exchange) {
    exchange_queue_push(&link->refused, exchange);
    timer_set(link->refuser, 0);
}

void link_send(struct link *link, struct exchange *exchange) {
    if (link->state != STATE_UP) {
        link_refuse(link, exchange);
    } else if (connection_backlog(link->connection) > MAX_BACKLOG_BYTES) {
        exchange_queue_push(&link->overflowed, exchange);
        timer_set(link->refuser, 0);
    } else {
        connection_send(link->connection, exchange);
    }
}

struct link *link_open(const struct redis_client *client, int slot, struct link_events events) {
    struct link *link = NEW(struct link);
    *link = (struct link){.client = *client, .slot = slot, .events = events};
    link->reconnect = timer_open(client->loop, on_reconnect_due, link);
    link->refuser = timer_open(client->loop, on_refusals_due, link);
    error_set(&link->cause, ERROR_UNREACHABLE, "not yet connected to Redis at %s", client->server->name);
    return link;
}

void link_stop(struct link *link) {
    if (link->connection) connection_flush(link->connection);
    timer_stop(link->reconnect);
    error_set(&link->cause, ERROR_UNREACHABLE, "the connection to Redis is being closed");
    struct exchange_queue unanswered = disconnect(link, STATE_STOPPED);
    for (struct exchange *exchange; (exchange = exchange_queue_pop(&unanswered));) link_refuse(link, exchange);
}

void link_close(struct link *link) {
    link_stop(link);
    while (link_drain(link)) continue;
    timer_close(link->reconnect);
    timer_close(link->refuser);
    free(link);
}

bool link_is_up(const struct link *link) { return link->state == STATE_UP; }

bool link_was_redirected(const struct link *link) { return link->state == STATE_DOWN && link->redirected; }

bool link_is_outdated(const struct link *link) {
    return link->sentinel && link->connection &&
           directory_has_other_primary(link->client.server->directory, &link->node);
}

const struct redis_facts *link_facts(const struct link *link) { return &link->facts; }

const struct redis_node *link_node(const struct link *link) { return &link->node; }
