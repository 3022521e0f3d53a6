/* census.h: reads one shard's figures, in commands that each take a few milliseconds. Needs a blocking store.
 * engine/stats/stats.h puts the shards together. */
#pragma once

#include <jansson.h>

#include "common/model/endpoint.h"
#include "common/store/shard.h"
#include "common/store/tally.h"

struct shard_census {
    int64_t time_ms;
    bool is_full; /* Over `maxmemory`. */
    int64_t ongoing, submitted;
    bool has_history;
    int64_t history_lag_ms, history_gaps;
};

/* Also sets each live worker's id in `workers` to its load, and each live dispatcher's in `dispatchers` to null. */
bool census_read_shard(struct shard *shard, struct shard_census *census, json_t *workers, json_t *dispatchers,
                       struct error *err);

/* One total of lua/lib/counters.lua, such as "subtask", "timeout", "north". `name` may be empty. */
struct counter {
    struct span subject, outcome, name;
    int64_t count;
};
typedef void counter_fn(void *ctx, const struct counter *counter);
/* Visits each once, or none on failure. */
bool census_read_counters(struct shard *shard, counter_fn *visit, void *ctx, struct error *err);

struct endpoint_census {
    int64_t waiting, oldest_wait_ms;
    bool has_flow; /* False until workers have reported for a moment. */
    double arrivals_per_second, claims_per_second;
    struct tally total, recent;
    json_t *errors; /* An array, newest first, or NULL. The caller's to release. */
};

/* Adds the shard's part to each of `count` censuses. */
bool census_add_endpoints(struct shard *shard, const struct endpoint *endpoints, size_t count,
                          struct endpoint_census *censuses, struct error *err);
