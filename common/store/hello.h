/* hello.h: makes sure that the data in Redis has this program's format and --shards. Loop thread only. */
#pragma once

#include "common/redis/link.h"
#include "common/store/address.h"

enum hello_intent { HELLO_LOOK, HELLO_ADOPT };

/* lua/hello.lua. Its reply is the --shards on record for that shard, or -1. */
struct redis_command hello_command(const struct store_address *address, int shard, const struct redis_facts *facts,
                                   enum hello_intent intent);

/* On a Cluster a script sees one shard, so before a layout changes a census visits each shard of the old one. */
struct census;
/* Runs once, never inside census_start, and after the census has been freed. No `failure` means that all are idle. */
typedef void census_done_fn(void *ctx, const struct error *failure);

struct census *census_start(const struct redis_client *client, const struct store_address *address,
                            census_done_fn *done, void *ctx);
/* Only before `done`, which then never runs. Accepts NULL. */
void census_cancel(struct census *census);
