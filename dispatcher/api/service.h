/* service.h: what all requests share. Owned by api.c. Loop thread only. */
#pragma once

#include "common/daemon/member.h"
#include "common/engine/crew.h"
#include "common/store/progress.h"
#include "dispatcher/api/origins.h"
#include "dispatcher/api/tokens.h"
#include "dispatcher/api/watches.h"

/* Each kind of work has threads of its own, so that none can starve another. */
enum crew_kind { CREW_COMMANDS, CREW_DOWNLOADS, CREW_REPORTS, CREW_SEARCHES, CREW_COUNT };

struct service {
    const struct api_settings *settings;
    uv_loop_t *loop;
    struct member *member;
    struct tokens *tokens; /* NULL if none is needed. */
    struct origins origins;
    struct crew *crews[CREW_COUNT];
    struct watches *watches;
    struct progress *progress;
    bool is_stopping; /* What talks to Redis is no longer for use. */

    int64_t max_clients;
    size_t upload_bytes; /* Of all the bodies held. */
    int download_count;  /* Of more than one batch. */
};

/* NULL until the first has been read. */
static inline struct config *service_config(const struct service *service) {
    return config_sync_current(member_config_sync(service->member));
}

static inline int service_shards_up(const struct service *service) {
    const struct store *store = member_store(service->member);
    int count = 0;
    for (int i = 0; i < store_shard_count(store); i++) count += shard_is_up(store_shard(store, i));
    return count;
}
