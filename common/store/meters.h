/* meters.h: adds workers' measurements to a shard. census.h reads them back. Loop thread only. */
#pragma once

#include "common/store/shard.h"
#include "common/store/tally.h"

enum { METER_ERRORS_KEPT = 5 }; /* For each endpoint, as in lua/lib/meters.lua. */

/* Start a command, add to it, and pass it to shard_send. It is not safe to repeat. */
struct redis_command meters_start(const struct shard *shard);
/* `errors` are JSON objects as lines, oldest first. */
void meters_add(struct redis_command *command, const char *endpoint, const struct tally *tally, struct span errors);
