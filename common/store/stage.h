/* stage.h: uploads bytes that are too large to pass through Lua, a chunk at a time, to a private key that expires
 * unless a script renames it. The key only grows by appending, so its length tells the script whether it is whole,
 * even after an eviction or a failover midway. */
#pragma once

#include "common/base/token.h"
#include "common/store/shard.h"

/* Passing this much through Lua costs about what a round trip does. */
enum { STAGE_THRESHOLD_BYTES = 16 * 1024 };

struct staged {
    struct token token;
    size_t length; /* 0 if nothing was staged. */
};

/* `failure` is NULL on success. */
typedef void stage_done_fn(void *ctx, const struct error *failure);

/* Borrows `bytes`, which are not empty, and fills `staged`, until `done`, which runs once and never inside this call.
 */
void stage_upload(struct shard *shard, struct span bytes, struct staged *staged, stage_done_fn *done, void *ctx);
/* Frees the memory now rather than at expiry, if anything was staged. An upload that Redis has no room for does so
 * itself. */
void stage_discard(struct shard *shard, const struct staged *staged);
/* Appends `"<name>":{"token":...,"length":...}` to an open JSON object, if anything was staged. */
void staged_write_member(const struct staged *staged, const char *name, struct buffer *out);
