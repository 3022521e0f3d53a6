#include "common/daemon/member.h"

#include <unistd.h>

#include "common/base/alloc.h"
#include "common/daemon/outage.h"
#include "common/engine/chores.h"
#include "common/engine/trouble.h"
#include "common/engine/upkeep.h"

struct member {
    struct member_events events;
    char *id;
    struct outage *outage;
    struct store *store; /* NULL once disconnected. */
    struct notices *notices;
    struct config_sync *config_sync;
    struct chores *chores;
    int shard_count;
    struct {
        struct upkeep *upkeep;
        struct trouble trouble;
    } shards[MAX_SHARDS];
};

static void on_up(void *ctx, struct shard *shard) {
    struct member *member = ctx;
    outage_note_up(member->outage, shard);
    member_upkeep_within(member, shard_index(shard), 0);
    if (member->events.on_up) member->events.on_up(member->events.ctx, shard_index(shard));
}

static void on_down(void *ctx, struct shard *shard, const struct error *cause) {
    struct member *member = ctx;
    outage_note_down(member->outage, shard, cause);
    if (member->events.on_down) member->events.on_down(member->events.ctx, shard_index(shard));
}

static void on_tick(void *ctx, struct shard *shard, const struct tick *tick, const struct error *failure) {
    static const char what[] = "do upkeep";
    struct member *member = ctx;
    struct trouble *trouble = &member->shards[shard_index(shard)].trouble;
    if (failure && failure->kind == ERROR_INCOMPATIBLE) {
        outage_note_down(member->outage, shard, failure);
    } else if (failure) {
        trouble_note(trouble, what, failure);
    } else {
        trouble_clear(trouble, what);
        config_sync_compare(member->config_sync, tick->config_digest);
        if (tick->chore_is_free) chores_wake(member->chores, shard_index(shard));
    }
}

static void on_notice(void *ctx, int shard, enum notice notice, struct span lines) {
    struct member *member = ctx;
    if (notice == NOTICE_UPKEEP) member_upkeep_within(member, shard, 0);
    if (notice == NOTICE_CHORE) chores_wake(member->chores, shard);
    if (notice == NOTICE_CONFIG) config_sync_compare(member->config_sync, lines);
    if (member->events.on_notice) member->events.on_notice(member->events.ctx, shard, notice, lines);
}

static void on_listening(void *ctx, int shard) {
    struct member *member = ctx;
    member_upkeep_within(member, shard, 0);
    if (member->events.on_listening) member->events.on_listening(member->events.ctx, shard);
}

static void on_synced(void *ctx) {
    struct member *member = ctx;
    if (member->events.on_config)
        member->events.on_config(member->events.ctx, config_sync_current(member->config_sync));
}

static char *make_id(void) {
    char host[UV_MAXHOSTNAMESIZE] = "";
    size_t length = sizeof host;
    uv_os_gethostname(host, &length);
    return text_format("%s:%d:%.8s", host, (int)getpid(), token_random().text);
}

struct member *member_open(struct lifecycle *life, const struct store_address *address, enum role role,
                           struct member_events events) {
    uv_loop_t *loop = lifecycle_loop(life);
    struct member *member = NEW(struct member);
    member->events = events;
    member->id = make_id();
    member->outage = outage_open(life, address);
    member->config_sync = config_sync_open(loop, address, on_synced, member);
    member->chores = chores_open(loop, address);
    member->store = store_open(loop, address, (struct shard_events){.on_up = on_up, .on_down = on_down, .ctx = member});
    member->notices = notices_open(loop, address, NOTICE_UPKEEP | NOTICE_CHORE | NOTICE_CONFIG | events.notices,
                                   (struct notice_events){on_notice, on_listening, member});
    member->shard_count = address_shard_count(address);
    for (int i = 0; i < member->shard_count; i++)
        member->shards[i].upkeep = upkeep_open(loop, store_shard(member->store, i),
                                               role == ROLE_DISPATCHER ? member->id : NULL, on_tick, member);
    return member;
}

void member_disconnect(struct member *member) {
    notices_close(member->notices);
    store_close(member->store);
    member->store = NULL;
}

void member_close(struct member *member) {
    for (int i = 0; i < member->shard_count; i++) upkeep_close(member->shards[i].upkeep);
    chores_close(member->chores);
    config_sync_close(member->config_sync);
    outage_close(member->outage);
    free(member->id);
    free(member);
}

const char *member_id(const struct member *member) { return member->id; }
struct store *member_store(const struct member *member) {
    return member->store;
}
struct config_sync *member_config_sync(const struct member *member) {
    return member->config_sync;
}

void member_upkeep_within(struct member *member, int shard, int64_t delay_ms) {
    upkeep_within(member->shards[shard].upkeep, delay_ms);
}
