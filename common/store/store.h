/* store.h: one connection to each shard of a fleet. */
#pragma once

#include "common/store/shard.h"

struct store;

/* On a daemon's loop. Connects at once. Borrows `loop` and `address`. */
struct store *store_open(uv_loop_t *loop, const struct store_address *address, struct shard_events events);
/* On a loop of its own, for sequential code: the `muster` command and helper threads. Each shard connects when first
 * used. Functions that take a `struct error *` instead of a callback need this kind. */
struct store *store_open_blocking(const struct store_address *address);
/* As shard_close, for each shard. */
void store_close(struct store *store);

uv_loop_t *store_loop(const struct store *store);
const struct store_address *store_address(const struct store *store);
int store_shard_count(const struct store *store);
struct shard *store_shard(const struct store *store, int index);
/* NULL, with ERROR_NOT_FOUND, if the id belongs to no shard. */
struct shard *store_shard_of_task(const struct store *store, struct span id, struct error *err);
/* Whether the other shards are worth trying after one failed so: only on a Cluster does a shard go down alone. */
bool store_may_be_partly_up(const struct store *store, const struct error *failure);
