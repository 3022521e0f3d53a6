/* connection.h: pipelined exchanges and their replies on one wire, which is given up if it goes silent.
 * Loop thread only. No event runs inside a call into the connection. */
#pragma once

#include "common/redis/exchange.h"
#include "common/redis/server.h"

struct connection;

struct connection_events {
    /* The callee owns both. */
    void (*on_reply)(void *ctx, struct exchange *exchange, redisReply *reply);
    /* The callee must close the connection. */
    void (*on_lost)(void *ctx, const struct error *cause);
    /* Set only on a subscriber, whose one SUBSCRIBE is answered once all its channels are confirmed. */
    void (*on_message)(void *ctx, struct span channel, struct span payload);
    /* Optional: nothing has been heard for a while, and nothing asked. Time for a PING. */
    void (*on_idle)(void *ctx);
    void *ctx;
};

struct connection *connection_open(const struct redis_client *client, const struct redis_node *node,
                                   struct connection_events events);
/* Returns the unanswered exchanges. No event follows. Safe inside one. */
struct exchange_queue connection_close(struct connection *connection);
void connection_hand_over(struct connection *connection, struct connection_events events);

/* Takes `exchange`. It may be called before the wire is connected. */
void connection_send(struct connection *connection, struct exchange *exchange);
/* Writes now what would have waited for the end of the loop's turn. */
void connection_flush(struct connection *connection);
/* The bytes of the unanswered exchanges. */
size_t connection_backlog(const struct connection *connection);
const struct redis_node *connection_node(const struct connection *connection);
