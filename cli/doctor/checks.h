/* checks.h: the doctor's checks, a file for each group. None writes to Redis or sends an endpoint a request. */
#pragma once

#include "cli/doctor/findings.h"
#include "common/model/config.h"
#include "common/store/checkup.h"
#include "common/store/store.h"

/* Checks each primary that holds a shard. Returns the first shard that is up, or NULL. If any is down, fills `err`. */
struct shard *check_redis(struct findings *findings, struct store *store, struct error *err);
/* `config` is NULL if Redis holds none. */
void check_daemons(struct findings *findings, const struct checkup *checkup, const struct config *config);
void check_endpoints(struct findings *findings, const struct config *config);
