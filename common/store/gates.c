#include "common/store/gates.h"

#include "common/base/alloc.h"
#include "common/store/gate_sync.h"
#include "lua_scripts.h"

enum { GATES_PER_READ = 200 };

static const char *const hold_names[] = {
    [HOLD_NONE] = "none",   [HOLD_PAUSED] = "paused", [HOLD_RETRY_AFTER] = "retry_after", [HOLD_BREAKER] = "breaker",
    [HOLD_PROBE] = "probe", [HOLD_RAMP] = "ramp",     [HOLD_CONCURRENCY] = "concurrency", [HOLD_RATE] = "rate",
};
static const char *const breaker_names[] = {
    [BREAKER_CLOSED] = "closed",
    [BREAKER_OPEN] = "open",
    [BREAKER_PROBING] = "probing",
};

const char *hold_name(enum hold hold) { return hold_names[hold]; }
const char *breaker_state_name(enum breaker_state state) { return breaker_names[state]; }

static size_t position_of(struct span name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (span_is(name, names[i])) return i;
    return 0;
}

enum hold hold_parse(struct span name) { return (enum hold)position_of(name, hold_names, COUNT_OF(hold_names)); }

static int home_of(const struct store *store, const char *endpoint) {
    return address_shard_of_endpoint(store_address(store), span_of(endpoint));
}

static struct gate_status next_status(struct reply_reader *reader) {
    struct gate_status status = {0};
    status.limit = (int)reply_next_integer(reader);
    status.permits_out = (int)reply_next_integer(reader);
    status.breaker = (enum breaker_state)position_of(reply_next_span(reader), breaker_names, COUNT_OF(breaker_names));
    status.probe_in_ms = reply_next_integer(reader);
    status.paused = reply_next_integer(reader) != 0;
    status.held_for_ms = reply_next_integer(reader);
    status.hold = hold_parse(reply_next_span(reader));
    return status;
}

/* Some endpoints of one home shard, by their positions in the caller's arrays. */
struct batch {
    size_t positions[GATES_PER_READ];
    size_t count;
};

static bool read_batch(struct shard *shard, const struct batch *batch, const struct endpoint *endpoints,
                       struct gate_status *statuses, struct error *err) {
    struct redis_command command = shard_script(shard, &script_gate_read);
    for (size_t i = 0; i < batch->count; i++) {
        const struct endpoint *endpoint = &endpoints[batch->positions[i]];
        struct gate_settings settings = gate_settings_of(endpoint);
        command_add_text(&command, endpoint->name);
        gate_settings_add(&settings, &command);
    }
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;
    struct reply_reader reader = reply_read(reply);
    for (size_t i = 0; i < batch->count; i++) statuses[batch->positions[i]] = next_status(&reader);
    freeReplyObject(reply);
    return true;
}

static bool read_home(struct store *store, int home, const struct endpoint *endpoints, size_t count,
                      struct gate_status *statuses, struct error *err) {
    for (size_t next = 0; next < count;) {
        struct batch batch = {0};
        for (; next < count && batch.count < GATES_PER_READ; next++)
            if (home_of(store, endpoints[next].name) == home) batch.positions[batch.count++] = next;
        if (batch.count > 0 && !read_batch(store_shard(store, home), &batch, endpoints, statuses, err)) return false;
    }
    return true;
}

bool gates_read(struct store *store, const struct endpoint *endpoints, size_t count, struct gate_status *statuses,
                struct error *err) {
    for (size_t i = 0; i < count; i++) statuses[i] = (struct gate_status){0};
    bool complete = true;
    for (int home = 0; home < store_shard_count(store); home++)
        if (!read_home(store, home, endpoints, count, statuses, err)) complete = false;
    return complete;
}

bool gates_set_paused(struct store *store, const char *endpoint, bool paused, bool *was_paused, struct error *err) {
    struct shard *shard = store_shard(store, home_of(store, endpoint));
    struct redis_command command = shard_script(shard, &script_gate_pause);
    command_add_text(&command, endpoint);
    command_add_text(&command, paused ? "pause" : "resume");
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;
    if (was_paused) *was_paused = reply_integer(reply) != 0;
    freeReplyObject(reply);
    return true;
}
