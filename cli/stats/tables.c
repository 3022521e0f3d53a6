#include "cli/stats/tables.h"

#include <inttypes.h>
#include <math.h>

#include "cli/shared/grid.h"
#include "common/base/alloc.h"
#include "common/engine/stats/advice.h"
#include "common/model/units.h"

static void print_grid(struct grid *grid) {
    if (grid->rows.length) putchar('\n');
    grid_print(grid, stdout);
}

static void put_blank(struct grid *grid, const char *column) { grid_text(grid, column, SPAN_NONE); }

static void put_wait(struct grid *grid, const char *column, int64_t waiting, int64_t wait_ms) {
    if (waiting && wait_ms)
        grid_format(grid, column, "%s", duration_format(wait_ms).text);
    else
        put_blank(grid, column);
}

static void print_summary(const struct stats *stats) {
    const struct task_counts *tasks = &stats->tasks;
    terminal_line(stdout, TONE_STRONG, "%lld task%s running, %lld worker%s, %lld dispatcher%s",
                  PLURAL_ARGS(stats->ongoing), PLURAL_ARGS(stats->worker_count),
                  PLURAL_ARGS(json_object_size(stats->dispatchers)));
    terminal_line(stdout, TONE_PLAIN,
                  "Tasks so far: %" PRId64 " accepted, %" PRId64 " rejected, %" PRId64 " end, %" PRId64 " error",
                  tasks->accepted, tasks->rejected, tasks->end, tasks->error);
}

static void print_pools(const struct stats *stats) {
    struct grid grid = {0};
    for (size_t i = 0; i < stats->pool_count; i++) {
        const struct pool_stats *pool = &stats->pools[i];
        if (pool->spec->endpoint_count == 0) continue;
        grid_row(&grid, pool->workers == 0 && pool->waiting ? TONE_BAD : TONE_PLAIN);
        grid_text(&grid, "pool", span_of(pool->spec->name));
        grid_number(&grid, "workers", pool->workers);
        grid_number(&grid, "busy", pool->busy);
        grid_number(&grid, "slots", pool->capacity);
        grid_number(&grid, "waiting", pool->waiting);
        grid_number(&grid, "held", pool->held);
        put_wait(&grid, "oldest", pool->waiting, pool->oldest_wait_ms);
        grid_number(&grid, "rejected", pool->rejected);
        grid_number(&grid, "dropped", pool->dropped);
    }
    print_grid(&grid);
}

static const char *state_of(const struct endpoint_stats *endpoint) {
    static const char *const words[] = {
        [HOLD_NONE] = "ready",           [HOLD_PAUSED] = "paused", [HOLD_RETRY_AFTER] = "asked to wait",
        [HOLD_BREAKER] = "down",         [HOLD_PROBE] = "down",    [HOLD_RAMP] = "recovering",
        [HOLD_CONCURRENCY] = "at limit", [HOLD_RATE] = "at rate",
    };
    if (!endpoint->has_gate) return "unknown";
    bool is_down = endpoint->gate.breaker != BREAKER_CLOSED && !endpoint->gate.paused;
    return is_down ? "down" : words[endpoint->gate.hold];
}

static void put_quantile(struct grid *grid, const char *column, const struct histogram *latency, double fraction) {
    double ms = histogram_quantile_ms(latency, fraction);
    if (ms <= 0)
        put_blank(grid, column);
    else if (ms < 10)
        grid_format(grid, column, "%.1fms", ms);
    else
        grid_format(grid, column, "%s", duration_format(llround(ms)).text);
}

static void put_recent(struct grid *grid, const struct endpoint_census *census) {
    int64_t calls = tally_calls(&census->recent);
    if (census->has_flow)
        grid_decimal(grid, "in/s", census->arrivals_per_second, 1);
    else
        put_blank(grid, "in/s");
    if (calls) /* Rounded down, so that 100 means all. */
        grid_number(grid, "ok%", 100 * census->recent.successes / calls);
    else
        put_blank(grid, "ok%");
    put_quantile(grid, "p50", &census->recent.latency, 0.5);
    put_quantile(grid, "p90", &census->recent.latency, 0.9);
    put_quantile(grid, "p99", &census->recent.latency, 0.99);
}

static void begin_row(struct grid *grid, const char *kind, const struct endpoint_stats *endpoint) {
    const struct gate_status *gate = &endpoint->gate;
    grid_row(grid, gate->breaker != BREAKER_CLOSED ? TONE_BAD : gate->hold != HOLD_NONE ? TONE_WARNING : TONE_PLAIN);
    grid_text(grid, kind, span_of(stats_name(endpoint)));
    grid_text(grid, "state", span_of(state_of(endpoint)));
    grid_number(grid, "busy", endpoint->in_flight);
    if (gate->limit)
        grid_number(grid, "limit", gate->limit);
    else
        put_blank(grid, "limit");
    grid_number(grid, "waiting", endpoint->census->waiting);
}

struct candidate {
    const struct endpoint_stats *endpoint;
    int64_t urgency[4]; /* The first that differs decides. */
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->urgency); i++)
        if (a->urgency[i] != b->urgency[i]) return a->urgency[i] > b->urgency[i] ? -1 : 1;
    return (a->endpoint > b->endpoint) - (a->endpoint < b->endpoint);
}

static struct candidate candidate_of(const struct endpoint_stats *endpoint) {
    const struct endpoint_census *census = endpoint->census;
    int64_t calls = tally_calls(&census->recent);
    bool is_held = endpoint->gate.hold != HOLD_NONE || endpoint->gate.breaker != BREAKER_CLOSED;
    return (struct candidate){
        endpoint, {is_held, calls - census->recent.successes, census->waiting + endpoint->in_flight, calls}};
}

static void print_endpoints(const struct stats *stats, size_t most) {
    size_t count = stats->endpoint_count;
    struct candidate *candidates = NEW_ARRAY(struct candidate, count);
    for (size_t i = 0; i < count; i++) candidates[i] = candidate_of(&stats->endpoints[i]);
    if (count > most) qsort(candidates, count, sizeof *candidates, compare_candidates);
    struct grid grid = {0};
    for (size_t i = 0; i < count && i < most; i++) {
        begin_row(&grid, "endpoint", candidates[i].endpoint);
        put_recent(&grid, candidates[i].endpoint->census);
    }
    print_grid(&grid);
    if (count > most) terminal_line(stdout, TONE_FAINT, "%zu quieter ones are left out: add --all.", count - most);
    free(candidates);
}

static void print_listeners(const struct stats *stats) {
    struct grid grid = {0};
    for (size_t i = 0; i < stats->listener_count; i++) {
        const struct endpoint_stats *listener = &stats->endpoints[stats->endpoint_count + i];
        begin_row(&grid, "listener", listener);
        put_wait(&grid, "lag", listener->census->waiting, listener->census->oldest_wait_ms);
        grid_number(&grid, "delivered", listener->deliveries.delivered);
        grid_number(&grid, "failed", listener->deliveries.failed);
        grid_number(&grid, "dropped", listener->deliveries.dropped);
    }
    print_grid(&grid);
}

static void print_workers(const struct stats *stats) {
    struct grid grid = {0};
    for (size_t i = 0; i < stats->worker_count; i++) {
        const struct worker_stats *worker = &stats->workers[i];
        struct buffer pools = {0};
        for (void *at = json_object_iter(worker->pools); at; at = json_object_iter_next(worker->pools, at))
            buffer_printf(&pools, "%s%s", pools.length ? "," : "", json_object_iter_key(at));
        grid_row(&grid, worker->is_stopping ? TONE_FAINT : TONE_PLAIN);
        grid_text(&grid, "worker", span_of(worker->host));
        grid_number(&grid, "pid", worker->pid);
        grid_text(&grid, "version", span_of(worker->version));
        grid_number(&grid, "busy", worker->busy);
        grid_number(&grid, "slots", worker->capacity);
        grid_text(&grid, "pools", worker->is_stopping ? SPAN("(stopping)") : buffer_span(&pools));
        buffer_free(&pools);
    }
    print_grid(&grid);
}

static void print_advice(const struct stats *stats) {
    struct buffer lines = {0};
    advice_write(stats, &lines);
    putchar('\n');
    if (!lines.length) terminal_line(stdout, TONE_GOOD, "Nothing holds work back.");
    for (struct span rest = buffer_span(&lines), line; span_split(&rest, '\n', &line);)
        terminal_line(stdout, TONE_WARNING, "- %.*s", SPAN_ARGS(line));
    buffer_free(&lines);
}

void tables_print(const struct stats *stats, size_t most_endpoints) {
    print_summary(stats);
    print_pools(stats);
    print_endpoints(stats, most_endpoints);
    print_listeners(stats);
    print_workers(stats);
    print_advice(stats);
}
