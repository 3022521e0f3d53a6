#include "common/engine/config_sync.h"

#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/engine/crew.h"
#include "common/engine/fleet_config.h"
#include "common/engine/trouble.h"

static const char WHAT[] = "bring the config up to date";

/* The dispatcher's --config. */
struct config_file {
    const char *path;
    struct config *content; /* The last that was good. */
    enum apply_condition condition;
};

/* The helper thread's while `is_running`. */
struct exchange {
    struct config_file file;
    bool reloads;
    struct config *config; /* The known one going in; the current one, or NULL, coming out. */
    struct config_stamp stamp;
    struct error err;
};

struct config_sync {
    struct crew *crew;
    void (*on_synced)(void *ctx);
    void *ctx;
    struct config *current;
    struct exchange exchange;
    bool is_running, wants_refresh, wants_reload, is_closing;
    struct trouble trouble;
};

static void reload(struct config_file *file) {
    struct error err;
    struct config *content = config_load(file->path, &err);
    if (!content) {
        log_error("refused the config, and the one before stays in force: %s", err.message);
        return;
    }
    config_release(file->content);
    file->content = content;
    file->condition = APPLY_IF_CHANGED;
}

static void offer(struct config_file *file, struct store *store, struct error *err) {
    char *note = text_format("dispatcher --config %s", file->path);
    struct config_change change = {.config = file->content, .condition = file->condition, .note = note};
    struct apply_result result;
    if (fleet_config_apply(store, &change, &result, err)) {
        if (result.applied)
            log_info("applied %s as config version %" PRId64, file->path, result.version);
        else if (file->condition == APPLY_IF_CHANGED)
            log_info("%s is unchanged from config version %" PRId64, file->path, result.version);
        file->condition = APPLY_IF_ABSENT;
    }
    free(note);
}

static void run_exchange(void *ctx, struct store *store) {
    struct exchange *exchange = &((struct config_sync *)ctx)->exchange;
    struct error offer_err = {0};
    if (exchange->reloads) reload(&exchange->file);
    if (exchange->file.content) offer(&exchange->file, store, &offer_err);

    struct config *known = exchange->config;
    exchange->config = fleet_config_read(store, known, &exchange->stamp, &exchange->err);
    config_release(known);
    if (exchange->config || offer_err.kind) exchange->err = offer_err;
}

static void adopt(struct config_sync *sync, struct config *config, int64_t version) {
    const struct config_file *file = &sync->exchange.file;
    if (config != sync->current) log_info("using config version %" PRId64, version);
    if (!sync->current && file->content && strcmp(file->content->digest.text, config->digest.text) != 0)
        log_info("%s is an earlier version of the config; SIGHUP applies it again", file->path);
    struct config *before = sync->current;
    sync->current = config;
    sync->on_synced(sync->ctx);
    config_release(before);
}

static void start_exchange(struct config_sync *sync);

static void on_exchanged(void *ctx, bool ran) {
    struct config_sync *sync = ctx;
    struct exchange *exchange = &sync->exchange;
    if (!ran || sync->is_closing) {
        config_release(exchange->config);
        return;
    }
    if (exchange->err.kind)
        trouble_note(&sync->trouble, WHAT, &exchange->err);
    else
        trouble_clear(&sync->trouble, WHAT);
    if (exchange->config) adopt(sync, exchange->config, exchange->stamp.version);
    sync->is_running = false;
    if (sync->wants_refresh) start_exchange(sync);
}

static void start_exchange(struct config_sync *sync) {
    sync->wants_refresh = sync->is_running;
    if (sync->is_running) return;
    sync->is_running = true;
    sync->exchange.reloads = sync->wants_reload;
    sync->exchange.config = config_retain(sync->current);
    sync->wants_reload = false;
    crew_run(sync->crew, run_exchange, on_exchanged, sync);
}

struct config_sync *config_sync_open(uv_loop_t *loop, const struct store_address *address, void (*on_synced)(void *ctx),
                                     void *ctx) {
    struct config_sync *sync = NEW(struct config_sync);
    *sync = (struct config_sync){.crew = crew_open(loop, address, 1), .on_synced = on_synced, .ctx = ctx};
    return sync;
}

void config_sync_close(struct config_sync *sync) {
    sync->is_closing = true;
    crew_close(sync->crew);
    config_release(sync->exchange.file.content);
    config_release(sync->current);
    free(sync);
}

struct config *config_sync_current(const struct config_sync *sync) {
    return sync->current;
}

void config_sync_offer_file(struct config_sync *sync, const char *path, struct config *config) {
    sync->exchange.file = (struct config_file){path, config, APPLY_IF_UNSEEN};
}

void config_sync_reload_file(struct config_sync *sync) {
    sync->wants_reload = true;
    start_exchange(sync);
}

void config_sync_compare(struct config_sync *sync, struct span digest) {
    const struct config_file *file = &sync->exchange.file;
    bool is_same = sync->current && span_is(digest, sync->current->digest.text);
    bool owes_file = !sync->is_running && file->content && file->condition != APPLY_IF_ABSENT;
    if (!is_same || owes_file) start_exchange(sync);
}

void config_sync_refresh(struct config_sync *sync) { start_exchange(sync); }
