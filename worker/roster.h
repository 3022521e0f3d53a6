/* roster.h: a worker's pools and sites, which follow the config by name. A site is the worker's side of one endpoint,
 * made when that endpoint first has work. One that has left the config stays until nothing uses it. Loop thread only.
 */
#pragma once

#include <uthash.h>

#include "common/daemon/flag.h"
#include "worker/http/fetch.h"
#include "worker/limits/gate.h"

struct pool {
    char *name;
    const struct pool_spec *spec; /* NULL once it has left the config. */
    struct slots *slots;
    int busy;         /* Slots that are running a subtask, or promised to a claim in flight. */
    int active_sites; /* Those of its sites that hold a slot. */
    int users;        /* Sites, claims and subtasks that point here. */
    UT_hash_handle hh;
};

struct subtask;

/* A site's place among those that seem to have work in one shard. The claimer's to change. */
struct prospect {
    struct prospect *prev, *next; /* `prev` is NULL while it is not listed. */
    struct site *site;
    unsigned wakes;  /* Tells whether work was announced while a claim was in flight. */
    bool is_blocked; /* Its gate has said no, and will say when to ask again. */
};

struct site {
    char *name;
    const struct endpoint *endpoint; /* NULL once it has left the config, or the pools that this worker serves. */
    struct pool *pool;
    struct gate *gate;
    void *owner; /* The roster's `ctx`. */
    int held;    /* Its part of its pool's `busy`. */
    int users;   /* Listed prospects, claims and subtasks that point here. */

    struct subtask *awaiting_permit; /* Claimed subtasks with another request to make. */
    int awaiting_count;
    int64_t quiet_until_ms; /* For the log. */
    int failures_unlogged;

    UT_hash_handle hh;
    struct prospect prospects[]; /* One for each shard. */
};

struct roster {
    struct config *config; /* NULL until the first. */
    struct pool *pools;
    struct site *sites;

    struct http_client *client; /* These are borrowed, and set by the owner before the first call. */
    struct gates *gates;
    const struct flag_values *served; /* Comma-separated pool names. With none, every pool. */
    int shard_count;
    void *ctx;
};

void roster_configure(struct roster *roster, struct config *config);
/* NULL if the config has no such endpoint, or this worker does not serve its pool. */
struct site *roster_site(struct roster *roster, struct span name);
/* Frees the pools and sites that have left and are unused. */
void roster_prune(struct roster *roster);
/* Once nothing uses any of them, and the gates are closed. */
void roster_close(struct roster *roster);

/* Counts slots in or out, with a negative `count`. */
static inline void site_hold_slots(struct site *site, struct pool *pool, int count) {
    if (site->pool) site->pool->active_sites += (site->held + count > 0) - (site->held > 0);
    site->held += count;
    pool->busy += count;
}
