/* leases.h: a worker's lease on one shard, which covers all its claims there. Each function that takes `done` is a
 * shard_send, and the spans read from a reply point into it. */
#pragma once

#include "common/store/shard.h"

enum { LEASE_RENEW_MS = 1000 };

/* Commands that carry an earlier epoch than the last resume's do nothing. */
struct holder {
    const char *worker_id;
    int64_t epoch;
};

/* `load` is JSON for operators. `claims` has a line from claim_append_name for each subtask that the worker holds. */
void lease_resume(struct shard *shard, struct holder holder, struct span load, struct span claims, shard_reply_fn *done,
                  void *ctx);
/* Whether the claim on that line still stands. */
bool lease_claim_stands(const redisReply *resumed, size_t line);

void lease_renew(struct shard *shard, const char *worker_id, struct span load, shard_reply_fn *done, void *ctx);
/* False if the worker was reaped or forgotten. Else `ready` has a line for each endpoint with work. */
bool lease_read_renewal(const redisReply *reply, struct span *ready);

/* Whatever the worker still holds goes back to its queue. */
void lease_leave(struct shard *shard, const char *worker_id, shard_reply_fn *done, void *ctx);

/* For the store's own files: starts a script whose first arguments are the worker and its epoch. */
struct redis_command lease_script(const struct shard *shard, const struct script *script, struct holder holder);
