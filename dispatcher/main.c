/* muster-dispatcher: checks submitted tasks and fans them out into the endpoints' queues. */
#include <unistd.h>

#include "common/base/log.h"
#include "common/daemon/exit.h"
#include "common/daemon/member.h"
#include "common/daemon/options.h"
#include "common/engine/fleet_config.h"
#include "dispatcher/api/api.h"
#include "dispatcher/cancel_watch.h"
#include "dispatcher/history/writer.h"
#include "dispatcher/intake.h"

struct dispatcher {
    const char *config_path;
    struct api_settings api_settings;
    struct api *api; /* NULL without --listen. */
    struct history_settings history_settings;
    struct writer *history; /* NULL without --history. */
    struct member *member;
    int shard_count;
    struct intake *intakes[MAX_SHARDS];
    struct cancel_watch *cancel_watches[MAX_SHARDS];
    bool is_ready;
};

static void announce_ready(struct dispatcher *dispatcher) {
    if (!dispatcher->is_ready) log_info("ready");
    dispatcher->is_ready = true;
}

static void on_up(void *ctx, int shard) {
    (void)shard;
    struct dispatcher *dispatcher = ctx;
    if (!dispatcher->config_path) announce_ready(dispatcher);
}

static void on_config(void *ctx, struct config *config) {
    (void)config;
    struct dispatcher *dispatcher = ctx;
    for (int i = 0; i < dispatcher->shard_count; i++) intake_wake(dispatcher->intakes[i]);
    announce_ready(dispatcher);
}

static void on_reload(void *ctx) {
    struct dispatcher *dispatcher = ctx;
    bool has_tokens = dispatcher->api && api_reload(dispatcher->api);
    if (dispatcher->config_path)
        config_sync_reload_file(member_config_sync(dispatcher->member));
    else if (!has_tokens)
        log_info("nothing to reload: this dispatcher was started without --config");
}

/* Takes `config`, which may be NULL. */
static void dispatcher_open(struct dispatcher *dispatcher, struct lifecycle *life, const struct store_address *address,
                            struct config *config) {
    struct member_events events = {.on_up = on_up, .on_config = on_config, .ctx = dispatcher};
    dispatcher->member = member_open(life, address, ROLE_DISPATCHER, events);
    struct config_sync *sync = member_config_sync(dispatcher->member);
    if (config) config_sync_offer_file(sync, dispatcher->config_path, config);
    dispatcher->shard_count = address_shard_count(address);
    for (int i = 0; i < dispatcher->shard_count; i++) {
        dispatcher->intakes[i] = intake_open(lifecycle_loop(life), address, i, sync);
        dispatcher->cancel_watches[i] = cancel_watch_open(dispatcher->member, i);
    }
    if (dispatcher->api) api_start(dispatcher->api, dispatcher->member);
}

static void dispatcher_close(struct dispatcher *dispatcher) {
    for (int i = 0; i < dispatcher->shard_count; i++) {
        intake_close(dispatcher->intakes[i]);
        cancel_watch_close(dispatcher->cancel_watches[i]);
    }
    if (dispatcher->api) api_stop(dispatcher->api);
    member_disconnect(dispatcher->member);
    if (dispatcher->api) api_close(dispatcher->api);
    member_close(dispatcher->member);
}

/* What the flags may be refused for, before anything else starts. */
static bool open_api_and_history(struct dispatcher *dispatcher, const struct store_address *address,
                                 struct error *err) {
    dispatcher->api_settings.history_path = dispatcher->history_settings.path;
    if (dispatcher->history_settings.path &&
        !(dispatcher->history = writer_open(&dispatcher->history_settings, address, err)))
        return false;
    return !dispatcher->api_settings.listen || (dispatcher->api = api_open(&dispatcher->api_settings, err));
}

static int run(struct dispatcher *dispatcher, const struct store_address *address) {
    struct error err;
    struct config *config = NULL;
    if (dispatcher->config_path && !(config = config_load(dispatcher->config_path, &err))) return exit_report(&err);
    if (!open_api_and_history(dispatcher, address, &err)) {
        config_release(config);
        return exit_report(&err);
    }

    struct lifecycle *life = lifecycle_open((struct lifecycle_events){.on_reload = on_reload, .ctx = dispatcher});
    dispatcher_open(dispatcher, life, address, config);
    lifecycle_run(life);
    dispatcher_close(dispatcher);
    return lifecycle_close(life);
}

int main(int argc, char **argv) {
    struct dispatcher dispatcher = {.api_settings = API_DEFAULT_SETTINGS, .history_settings = HISTORY_DEFAULT_SETTINGS};
    const struct flag flags[] = {
        {.name = "config",
         .value_name = "FILE",
         .variable = "MUSTER_CONFIG",
         .text = &dispatcher.config_path,
         .help =
             "Apply this config: at start unless Redis has had it before, on SIGHUP, and whenever Redis holds none."},
        API_FLAGS(dispatcher.api_settings),
        HISTORY_FLAGS(dispatcher.history_settings),
        {0},
    };
    const struct usage usage = {
        .name = "muster-dispatcher",
        .summary = "Checks submitted tasks and fans them out to the workers. Several may run.",
        .flags = flags,
    };
    struct options options = options_parse(&usage, argc, argv);
    int status = run(&dispatcher, &options.address);
    if (dispatcher.history && !writer_close(dispatcher.history)) _exit(status);
    options_free(&options);
    return status;
}
