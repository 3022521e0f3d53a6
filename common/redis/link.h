/* link.h: a lasting connection to a primary, through restarts, failovers and moved slots.
 * Loop thread only. No callback runs inside a call into the link, except where this says so. */
#pragma once

#include "common/redis/exchange.h"
#include "common/redis/facts.h"
#include "common/redis/server.h"

struct link;

struct link_events {
    /* The command that each new connection must answer before the link is up. */
    struct redis_command (*greeting)(void *ctx, const struct redis_facts *facts);
    /* With the reply to the greeting. */
    void (*on_up)(void *ctx, const redisReply *reply);
    /* Optional. After each lost connection and each failed attempt, once the pending exchanges have failed. */
    void (*on_down)(void *ctx, const struct error *cause);
    /* Only for a link whose greeting is a SUBSCRIBE. */
    void (*on_message)(void *ctx, struct span channel, struct span payload);
    void *ctx;
};

/* On a Cluster the link follows the owner of `slot`. Nothing happens until link_connect. */
struct link *link_open(const struct redis_client *client, int slot, struct link_events events);
/* Starts an attempt, unless one is under way or has succeeded. From then on the link reconnects by itself, unless its
 * client is a blocking one. */
void link_connect(struct link *link);
/* Drops the connection as if it had broken. Pending exchanges fail, and `on_down` runs, inside this call. */
void link_drop(struct link *link, const struct error *cause);

/* Closing has steps, so that links whose callbacks send to each other can close together. After link_stop no event
 * follows and every exchange is refused. link_drain fails the exchanges so far, and says whether there were any.
 * link_close does both, then frees the link. None is for use inside the link's own callbacks. */
void link_stop(struct link *link);
bool link_drain(struct link *link);
void link_close(struct link *link);

/* Takes `exchange`. While the link is down it is refused. */
void link_send(struct link *link, struct exchange *exchange);
/* Takes `exchange`, and fails it with ERROR_UNREACHABLE at the loop's next turn. */
void link_refuse(struct link *link, struct exchange *exchange);

bool link_is_up(const struct link *link);
/* Whether the link last went down because a slot has moved or is moving, and the command that met this did not run. */
bool link_was_redirected(const struct link *link);
/* Whether another link of this process has since followed Sentinel to a new primary. */
bool link_is_outdated(const struct link *link);
/* Of the latest connection. */
const struct redis_facts *link_facts(const struct link *link);
const struct redis_node *link_node(const struct link *link);
