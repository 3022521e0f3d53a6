#include "common/engine/stats/stats.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/engine/fleet_config.h"

static size_t target_count(const struct stats *stats) { return stats->endpoint_count + stats->listener_count; }

/* Also finds a listener, by its endpoint's name. */
static struct endpoint_stats *find_endpoint(const struct stats *stats, struct span name) {
    const struct endpoint *spec = stats->config ? config_find_endpoint(stats->config, name) : NULL;
    if (!spec) return NULL;
    if (!spec->listener) return &stats->endpoints[spec->index];
    return &stats->endpoints[stats->endpoint_count + (size_t)(spec->listener - stats->config->listeners)];
}

static struct pool_stats *find_pool(const struct stats *stats, struct span name) {
    const struct pool_spec *spec = stats->config ? config_find_pool(stats->config, name) : NULL;
    return spec ? &stats->pools[spec->index] : NULL;
}

static void add_if(const struct counter *counter, const char *outcome, int64_t *total) {
    if (span_is(counter->outcome, outcome)) *total += counter->count;
}

static void add_outcome(struct outcome_counts *counts, const struct counter *counter) {
    add_if(counter, "succeeded", &counts->succeeded);
    add_if(counter, "skipped", &counts->skipped);
    enum failure_code code;
    if (!failure_code_parse(counter->outcome, &code)) return;
    counts->failed += counter->count;
    counts->failed_by_code[code] += counter->count;
}

static void add_deliveries(const struct stats *stats, const struct counter *counter) {
    char *name = text_format(LISTENER_MARK "%.*s", SPAN_ARGS(counter->name));
    struct endpoint_stats *listener = find_endpoint(stats, span_of(name));
    free(name);
    if (!listener) return;
    add_if(counter, "delivered", &listener->deliveries.delivered);
    add_if(counter, "failed", &listener->deliveries.failed);
    add_if(counter, "dropped", &listener->deliveries.dropped);
}

static void add_counter(void *ctx, const struct counter *counter) {
    struct stats *stats = ctx;
    if (span_is(counter->subject, "subtask")) {
        struct endpoint_stats *endpoint = find_endpoint(stats, counter->name);
        if (endpoint) add_outcome(&endpoint->subtasks, counter);
        add_outcome(&stats->subtasks, counter);
    } else if (span_is(counter->subject, "task")) {
        add_if(counter, "accepted", &stats->tasks.accepted);
        add_if(counter, "rejected", &stats->tasks.rejected);
        add_if(counter, "retried", &stats->tasks.retried);
        add_if(counter, "end", &stats->tasks.end);
        add_if(counter, "error", &stats->tasks.error);
    } else if (span_is(counter->subject, "pool")) {
        struct pool_stats *pool = find_pool(stats, counter->name);
        if (pool) add_if(counter, "rejected", &pool->rejected);
        if (pool) add_if(counter, "dropped", &pool->dropped);
    } else if (span_is(counter->subject, "listener")) {
        add_deliveries(stats, counter);
    } else if (span_is(counter->subject, "worker")) {
        add_if(counter, "lost", &stats->workers_lost);
    }
}

static void lay_out(struct stats *stats) {
    const struct config *config = stats->config;
    stats->pool_count = config->pool_count;
    stats->endpoint_count = config->endpoint_count;
    stats->listener_count = config->listener_count;
    stats->pools = NEW_ARRAY(struct pool_stats, stats->pool_count);
    stats->endpoints = NEW_ARRAY(struct endpoint_stats, target_count(stats));
    stats->censuses = NEW_ARRAY(struct endpoint_census, target_count(stats));
    for (size_t i = 0; i < stats->pool_count; i++) stats->pools[i].spec = &config->pools[i];
    for (size_t i = 0; i < target_count(stats); i++) {
        bool is_listener = i >= config->endpoint_count;
        stats->endpoints[i].spec =
            is_listener ? &config->listeners[i - config->endpoint_count].endpoint : &config->endpoints[i];
        stats->endpoints[i].census = &stats->censuses[i];
    }
}

static void read_shard(struct stats *stats, struct shard *shard, const struct endpoint *specs) {
    struct shard_stats *own = &stats->shards[shard_index(shard)];
    own->is_up = census_read_shard(shard, &own->census, stats->loads, stats->dispatchers, &own->failure) &&
                 census_add_endpoints(shard, specs, target_count(stats), stats->censuses, &own->failure) &&
                 census_read_counters(shard, add_counter, stats, &own->failure);
    stats->shards_down += !own->is_up;
    stats->ongoing += own->census.ongoing;
    stats->submitted += own->census.submitted;
    if (!stats->time_ms) stats->time_ms = own->census.time_ms;
}

static void read_gates(struct stats *stats, struct store *store, const struct endpoint *specs) {
    struct gate_status *gates = NEW_ARRAY(struct gate_status, target_count(stats));
    struct error ignored; /* The shard's own reading has the cause. */
    gates_read(store, specs, target_count(stats), gates, &ignored);
    for (size_t i = 0; i < target_count(stats); i++) {
        int home = address_shard_of_endpoint(store_address(store), span_of(specs[i].name));
        stats->endpoints[i].gate = gates[i];
        stats->endpoints[i].has_gate = stats->shards[home].is_up;
    }
    free(gates);
}

static const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void add_worker(struct stats *stats, const char *id, const json_t *load) {
    struct worker_stats *worker = &stats->workers[stats->worker_count++];
    *worker = (struct worker_stats){
        .id = id,
        .host = text_in(load, "host"),
        .version = text_in(load, "version"),
        .pid = json_integer_value(json_object_get(load, "pid")),
        .is_stopping = json_is_true(json_object_get(load, "stopping")),
        .pools = json_object_get(load, "pools"),
        .missing_secrets = json_object_get(load, "missing_secrets"),
    };
    const char *name;
    json_t *value;
    json_object_foreach (worker->pools, name, value) {
        int64_t busy = json_integer_value(json_object_get(value, "busy"));
        int64_t capacity = json_integer_value(json_object_get(value, "max"));
        worker->busy += busy;
        worker->capacity += capacity;
        struct pool_stats *pool = find_pool(stats, span_of(name));
        if (!pool) continue;
        pool->busy += busy;
        pool->capacity += worker->is_stopping ? 0 : capacity;
        pool->workers += !worker->is_stopping;
    }
    json_object_foreach (json_object_get(load, "endpoints"), name, value) {
        struct endpoint_stats *endpoint = find_endpoint(stats, span_of(name));
        if (endpoint) endpoint->in_flight += json_integer_value(value);
    }
}

static int compare_workers(const void *a, const void *b) {
    return strcmp(((const struct worker_stats *)a)->id, ((const struct worker_stats *)b)->id);
}

static void add_workers(struct stats *stats) {
    stats->workers = NEW_ARRAY(struct worker_stats, json_object_size(stats->loads));
    const char *id;
    json_t *load;
    json_object_foreach (stats->loads, id, load) add_worker(stats, id, load);
    qsort(stats->workers, stats->worker_count, sizeof *stats->workers, compare_workers);
}

static void sum_endpoints(struct stats *stats) {
    for (size_t i = 0; i < target_count(stats); i++) {
        const struct endpoint_stats *endpoint = &stats->endpoints[i];
        struct pool_stats *pool = &stats->pools[endpoint->spec->pool->index];
        pool->waiting += endpoint->census->waiting;
        pool->oldest_wait_ms = max_of(pool->oldest_wait_ms, endpoint->census->oldest_wait_ms);
        pool->dropped += endpoint->deliveries.dropped;
        if (!endpoint->spec->listener) histogram_merge(&stats->latency, &endpoint->census->recent.latency);
    }
    for (size_t i = 0; i < stats->pool_count; i++) {
        struct pool_stats *pool = &stats->pools[i];
        if (pool->spec->on_full != ON_FULL_WAIT || i == POOL_LISTENERS) continue;
        pool->held = max_of(pool->waiting - pool->spec->queue, 0);
        pool->waiting -= pool->held;
    }
}

bool stats_read(struct store *store, struct config *known, struct stats *stats, struct error *err) {
    *stats = (struct stats){
        .shard_count = (size_t)store_shard_count(store),
        .shards = NEW_ARRAY(struct shard_stats, (size_t)store_shard_count(store)),
        .dispatchers = json_object(),
        .loads = json_object(),
    };
    struct config_stamp stamp = {0};
    stats->config = fleet_config_read(store, known, &stamp, err);
    if (!stats->config && err->kind != ERROR_NOT_FOUND) {
        stats->shards_down = stats->shard_count;
        return false;
    }
    stats->config_version = stamp.version;
    if (stats->config) lay_out(stats);

    /* The store takes endpoints side by side, and the config keeps the listeners' apart. */
    struct endpoint *specs = NEW_ARRAY(struct endpoint, target_count(stats));
    for (size_t i = 0; i < target_count(stats); i++) specs[i] = *stats->endpoints[i].spec;
    for (int i = 0; i < store_shard_count(store); i++) read_shard(stats, store_shard(store, i), specs);
    read_gates(stats, store, specs);
    free(specs);
    add_workers(stats);
    sum_endpoints(stats);
    if (stats->shards_down < stats->shard_count) return true;
    *err = stats->shards[0].failure;
    return false;
}

void stats_free(struct stats *stats) {
    for (size_t i = 0; i < target_count(stats); i++) json_decref(stats->censuses[i].errors);
    free(stats->censuses);
    free(stats->endpoints);
    free(stats->pools);
    free(stats->workers);
    free(stats->shards);
    json_decref(stats->loads);
    json_decref(stats->dispatchers);
    config_release(stats->config);
}
