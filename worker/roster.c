#include "worker/roster.h"

#include <assert.h>

#include "common/base/alloc.h"
#include "common/base/log.h"

/* The next name in the worker's --pools. Start with a zeroed cursor. */
struct served_cursor {
    size_t flag;
    struct span rest;
};

static bool next_served(const struct roster *roster, struct served_cursor *cursor, struct span *name) {
    while (!span_split(&cursor->rest, ',', name)) {
        if (cursor->flag == roster->served->count) return false;
        cursor->rest = span_of(roster->served->items[cursor->flag++]);
    }
    *name = span_trim(*name);
    return true;
}

static bool serves(const struct roster *roster, const char *pool) {
    struct served_cursor cursor = {0};
    for (struct span name; next_served(roster, &cursor, &name);)
        if (span_is(name, pool)) return true;
    return roster->served->count == 0;
}

static void warn_of_unknown_pools(const struct roster *roster) {
    struct served_cursor cursor = {0};
    for (struct span name; next_served(roster, &cursor, &name);)
        if (!config_find_pool(roster->config, name))
            log_warning("--pools names \"%.*s\", and the config has no such pool", SPAN_ARGS(name));
}

static struct pool *find_pool(const struct roster *roster, const char *name) {
    struct pool *pool;
    HASH_FIND_STR(roster->pools, name, pool);
    return pool;
}

static void configure_pools(struct roster *roster) {
    for (struct pool *pool = roster->pools; pool; pool = pool->hh.next) pool->spec = NULL;
    for (size_t i = 0; i < roster->config->pool_count; i++) {
        const struct pool_spec *spec = &roster->config->pools[i];
        if (!serves(roster, spec->name)) continue;
        struct pool *pool = find_pool(roster, spec->name);
        if (!pool) {
            pool = NEW(struct pool);
            pool->name = text_copy(spec->name);
            pool->slots = slots_open(roster->client);
            HASH_ADD_KEYPTR(hh, roster->pools, pool->name, strlen(pool->name), pool);
        }
        pool->spec = spec;
        slots_configure(pool->slots, spec->core, spec->keep_alive_ms);
    }
}

/* The pool in which this worker runs the endpoint's subtasks, or NULL. */
static struct pool *pool_of(const struct roster *roster, const struct endpoint *endpoint) {
    struct pool *pool = endpoint ? find_pool(roster, endpoint->pool->name) : NULL;
    return pool && pool->spec ? pool : NULL;
}

static void assign(struct site *site, const struct endpoint *endpoint, struct pool *pool) {
    if (site->pool) {
        site->pool->users--;
        site->pool->active_sites -= site->held > 0;
    }
    if (pool) {
        pool->users++;
        pool->active_sites += site->held > 0;
    }
    site->pool = pool;
    site->endpoint = pool ? endpoint : NULL;
}

void roster_configure(struct roster *roster, struct config *config) {
    if (config == roster->config) return;
    struct config *before = roster->config;
    roster->config = config_retain(config);
    configure_pools(roster);
    warn_of_unknown_pools(roster);
    for (struct site *site = roster->sites; site; site = site->hh.next) {
        const struct endpoint *endpoint = config_find_endpoint(config, span_of(site->name));
        assign(site, endpoint, pool_of(roster, endpoint));
        if (endpoint) gate_configure(site->gate, endpoint);
    }
    config_release(before);
}

struct site *roster_site(struct roster *roster, struct span name) {
    struct site *site;
    HASH_FIND(hh, roster->sites, name.data, name.length, site);
    if (site) return site->endpoint ? site : NULL;

    const struct endpoint *endpoint = roster->config ? config_find_endpoint(roster->config, name) : NULL;
    struct pool *pool = pool_of(roster, endpoint);
    if (!pool) return NULL;
    site = alloc_zeroed(1, sizeof *site + (size_t)roster->shard_count * sizeof site->prospects[0]);
    site->name = span_copy(name);
    site->owner = roster->ctx;
    site->gate = gate_open(roster->gates, endpoint, site);
    for (int i = 0; i < roster->shard_count; i++) site->prospects[i].site = site;
    assign(site, endpoint, pool);
    HASH_ADD_KEYPTR(hh, roster->sites, site->name, name.length, site);
    return site;
}

static void remove_site(struct roster *roster, struct site *site) {
    assert((site == roster->sites) == !site->hh.prev);
    HASH_DEL(roster->sites, site);
    free(site->name);
    free(site);
}

static void remove_pool(struct roster *roster, struct pool *pool) {
    assert((pool == roster->pools) == !pool->hh.prev);
    HASH_DEL(roster->pools, pool);
    slots_close(pool->slots);
    free(pool->name);
    free(pool);
}

void roster_prune(struct roster *roster) {
    struct site *site, *next_site;
    HASH_ITER (hh, roster->sites, site, next_site) {
        if (site->endpoint || site->users) continue;
        gate_close(site->gate);
        remove_site(roster, site);
    }
    struct pool *pool, *next_pool;
    HASH_ITER (hh, roster->pools, pool, next_pool) {
        if (!pool->spec && !pool->users) remove_pool(roster, pool);
    }
}

void roster_close(struct roster *roster) {
    while (roster->sites) remove_site(roster, roster->sites);
    while (roster->pools) remove_pool(roster, roster->pools);
    config_release(roster->config);
}
