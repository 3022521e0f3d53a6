#include "common/daemon/outage.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/daemon/exit.h"
#include "common/model/units.h"
#include "common/redis/server.h"

struct health {
    bool up, was_ever_up;
    unsigned logged_kinds; /* Of this outage: "refused", then "wrong password", are two things to know. */
    int64_t down_since_ms;
};

struct outage {
    struct lifecycle *life;
    const struct store_address *address;
    struct health shards[MAX_SHARDS];
    bool warned_of_eviction, gave_up;
};

struct outage *outage_open(struct lifecycle *life, const struct store_address *address) {
    struct outage *outage = NEW(struct outage);
    outage->life = life;
    outage->address = address;
    lifecycle_status("Connecting to %s", address->server->name);
    return outage;
}

void outage_close(struct outage *outage) { free(outage); }

static void warn_of_eviction(struct outage *outage, const struct redis_facts *facts) {
    const char *policy = facts->eviction_policy;
    if (outage->warned_of_eviction || !policy[0] || strcmp(policy, "noeviction") == 0) return;
    outage->warned_of_eviction = true;
    log_warning("Redis's maxmemory-policy is %s, so it may evict tasks and answers: set it to noeviction", policy);
}

static bool all_are_up(const struct outage *outage) {
    for (int i = 0; i < address_shard_count(outage->address); i++)
        if (!outage->shards[i].up) return false;
    return true;
}

/* "shard 2: ", or nothing without --shards. The caller frees it. */
static char *label_of(const struct outage *outage, const struct shard *shard) {
    return outage->address->shards ? text_format("shard %d: ", shard_index(shard)) : text_copy("");
}

void outage_note_up(struct outage *outage, const struct shard *shard) {
    struct health *health = &outage->shards[shard_index(shard)];
    const struct redis_facts *facts = shard_facts(shard);
    struct node_name node = node_name(shard_node(shard));
    char *label = label_of(outage, shard);
    if (health->was_ever_up)
        log_info("%sRedis is back at %s, after %s", label, node.text,
                 duration_format(clock_monotonic_ms() - health->down_since_ms).text);
    else
        log_info("%sconnected to %s %s at %s", label, facts->product, facts->version, node.text);
    free(label);
    *health = (struct health){.up = true, .was_ever_up = true};
    warn_of_eviction(outage, facts);
    if (all_are_up(outage)) lifecycle_status("Connected to %s", outage->address->server->name);
}

void outage_note_down(struct outage *outage, const struct shard *shard, const struct error *cause) {
    struct health *health = &outage->shards[shard_index(shard)];
    if (outage->gave_up) return;
    if (cause->kind == ERROR_INCOMPATIBLE) {
        outage->gave_up = true;
        lifecycle_status("%s", cause->message);
        lifecycle_finish(outage->life, exit_report(cause));
        return;
    }
    if (health->up) health->down_since_ms = clock_monotonic_ms();
    health->up = false;
    if (health->logged_kinds & 1U << cause->kind) return;
    health->logged_kinds |= 1U << cause->kind;

    char *label = label_of(outage, shard);
    log_about(cause->kind == ERROR_UNREACHABLE ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR, (struct log_subject){0},
              "%swaiting for %s", label, cause->message);
    lifecycle_status("%sWaiting for %s", label, cause->message);
    free(label);
}
