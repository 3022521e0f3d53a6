/* stats.h: the state of the whole fleet at about one moment, for `muster stats`, /v1/stats and /metrics.
 * Reading needs a blocking store. The result is plain data, which owns what it points to. */
#pragma once

#include "common/model/config.h"
#include "common/store/census.h"
#include "common/store/gates.h"

/* Totals of settled subtasks. */
struct outcome_counts {
    int64_t succeeded, skipped, failed;
    int64_t failed_by_code[FAILURE_CODE_COUNT];
};

struct endpoint_stats {
    const struct endpoint *spec;
    const struct endpoint_census *census;
    struct gate_status gate;
    bool has_gate; /* False while its home shard is down. */
    int64_t in_flight;
    struct outcome_counts subtasks;
    struct {
        int64_t delivered, failed, dropped;
    } deliveries; /* A listener's. */
};

struct pool_stats {
    const struct pool_spec *spec;
    int64_t busy;
    int64_t capacity, workers; /* Without those that are stopping. */
    int64_t waiting, held;     /* `held` is what is beyond `queue` under `"on_full": "wait"`, and not in `waiting`. */
    int64_t oldest_wait_ms;
    int64_t rejected, dropped;
};

struct worker_stats {
    const char *id, *host, *version;
    int64_t pid, busy, capacity;
    bool is_stopping;
    json_t *pools;           /* Name to {busy, max}. */
    json_t *missing_secrets; /* An array of names. */
};

struct shard_stats {
    bool is_up;
    struct error failure; /* Unless it is up. */
    struct shard_census census;
};

struct task_counts {
    int64_t accepted, rejected, retried, end, error;
};

struct stats {
    struct config *config; /* NULL if there is none, and then there are no pools or endpoints. */
    int64_t config_version;
    int64_t time_ms, ongoing, submitted, workers_lost;
    struct task_counts tasks;
    struct outcome_counts subtasks; /* Those of removed endpoints too. */
    struct histogram latency;       /* Of the last minute's calls, without listeners'. */

    struct shard_stats *shards;
    size_t shard_count, shards_down;
    struct pool_stats *pools; /* In the config's order. */
    size_t pool_count;
    struct endpoint_stats *endpoints; /* In the config's order. The listeners follow, in the same array. */
    size_t endpoint_count, listener_count;
    struct worker_stats *workers; /* By id. */
    size_t worker_count;
    json_t *dispatchers; /* An object whose keys are "<host>:<pid>:<random>/<release>". */

    struct endpoint_census *censuses; /* Private, as is what follows. */
    json_t *loads;
};

/* A shard that cannot be read is marked, and adds nothing. It fails if none can, or if the config cannot be read.
 * Either way the shards are filled in, and the caller calls stats_free. `known` is as for fleet_config_read. */
bool stats_read(struct store *store, struct config *known, struct stats *stats, struct error *err);
void stats_free(struct stats *stats);

/* An endpoint's or a listener's name, as the config has it. */
static inline const char *stats_name(const struct endpoint_stats *endpoint) {
    return endpoint->spec->listener ? endpoint->spec->listener->name : endpoint->spec->name;
}
