/* hello.h: makes sure that the data in Redis has this program's format and --shards. Loop thread only. */
#pragma once

#include "common/redis/link.h"
#include "common/store/address.h"

enum hello_intent { HELLO_LOOK, HELLO_ADOPT };

/* lua/hello.lua. Its reply is the --shards on record for that shard, or -1. */
struct redis_command hello_command(const struct store_address *address, int shard, const struct redis_facts *facts,
                                   enum hello_intent intent);

/* On a Cluster a script sees one shard, so before a layout changes a roll call visits each shard of the old one. */
struct roll_call;
/* Runs once, never inside roll_call_start, and after the roll call has been freed. No `failure` means that all are
 * idle. */
typedef void roll_call_done_fn(void *ctx, const struct error *failure);

struct roll_call *roll_call_start(const struct redis_client *client, const struct store_address *address,
                                  roll_call_done_fn *done, void *ctx);
/* Only before `done`, which then never runs. Accepts NULL. */
void roll_call_cancel(struct roll_call *roll_call);
