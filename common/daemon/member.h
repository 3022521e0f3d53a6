/* member.h: what every daemon does as a member of the fleet: it stays connected, follows the config, and takes its
 * share of upkeep and chores. Loop thread only. */
#pragma once

#include "common/daemon/lifecycle.h"
#include "common/engine/config_sync.h"
#include "common/store/notices.h"
#include "common/store/store.h"

struct member;

/* Any callback may be NULL. None runs inside a call into the member. */
struct member_events {
    void (*on_up)(void *ctx, int shard);
    void (*on_down)(void *ctx, int shard);
    /* After each check of the config against Redis, so it may be the same one again. */
    void (*on_config)(void *ctx, struct config *config);
    unsigned notices; /* Those wanted besides the member's own, which are passed on too. */
    void (*on_notice)(void *ctx, int shard, enum notice notice, struct span lines);
    void (*on_listening)(void *ctx, int shard);
    void *ctx;
};

enum role { ROLE_DISPATCHER, ROLE_WORKER };

/* Borrows `life` and `address`. */
struct member *member_open(struct lifecycle *life, const struct store_address *address, enum role role,
                           struct member_events events);
/* Closing takes two steps. This one closes the store, which runs its pending callbacks; no event follows. Then free
 * whatever those callbacks needed, and call member_close. */
void member_disconnect(struct member *member);
void member_close(struct member *member);

/* "<host>:<pid>:<random>", which no other daemon has had. */
const char *member_id(const struct member *member);
struct store *member_store(const struct member *member);
struct config_sync *member_config_sync(const struct member *member);
/* Something in that shard will be due by then. */
void member_upkeep_within(struct member *member, int shard, int64_t delay_ms);
