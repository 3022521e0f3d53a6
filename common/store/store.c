#include "common/store/store.h"

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/redis/server.h"

struct store {
    uv_loop_t *loop;
    bool owns_loop;
    const struct store_address *address;
    int shard_count;
    struct shard *shards[MAX_SHARDS];
};

static struct store *create(uv_loop_t *loop, const struct store_address *address) {
    struct store *store = NEW(struct store);
    *store = (struct store){.loop = loop, .address = address, .shard_count = address_shard_count(address)};
    return store;
}

struct store *store_open(uv_loop_t *loop, const struct store_address *address, struct shard_events events) {
    struct store *store = create(loop, address);
    for (int i = 0; i < store->shard_count; i++) store->shards[i] = shard_open(loop, address, i, events);
    return store;
}

struct store *store_open_blocking(const struct store_address *address) {
    struct store *store = create(NEW(uv_loop_t), address);
    store->owns_loop = true;
    int status = uv_loop_init(store->loop);
    if (status != 0) {
        log_error("cannot make an event loop: %s", uv_strerror(status));
        abort();
    }
    for (int i = 0; i < store->shard_count; i++) store->shards[i] = shard_open_blocking(store->loop, address, i);
    return store;
}

static void close_own_loop(uv_loop_t *loop) {
    while (uv_run(loop, UV_RUN_DEFAULT)) continue;
    if (uv_loop_close(loop) == 0) free(loop);
}

void store_close(struct store *store) {
    for (int i = 0; i < store->shard_count; i++) shard_stop(store->shards[i]);
    for (bool again = true; again;) {
        again = false;
        for (int i = 0; i < store->shard_count; i++) again |= shard_drain(store->shards[i]);
    }
    for (int i = 0; i < store->shard_count; i++) shard_close(store->shards[i]);
    if (store->owns_loop) close_own_loop(store->loop);
    free(store);
}

uv_loop_t *store_loop(const struct store *store) { return store->loop; }
const struct store_address *store_address(const struct store *store) { return store->address; }
int store_shard_count(const struct store *store) { return store->shard_count; }
struct shard *store_shard(const struct store *store, int index) {
    return store->shards[index];
}

struct shard *store_shard_of_task(const struct store *store, struct span id, struct error *err) {
    int index = address_shard_of_task(store->address, id);
    if (index >= 0) return store->shards[index];
    error_set(err, ERROR_NOT_FOUND, "no such task: \"%.*s\" does not start with a shard's tag, such as {%s.0.shard}",
              SPAN_ARGS(span_head(id, 128)), store->address->namespace_name);
    return NULL;
}

bool store_may_be_partly_up(const struct store *store, const struct error *failure) {
    return failure->kind == ERROR_UNREACHABLE && directory_is_of_cluster(store->address->server->directory);
}
