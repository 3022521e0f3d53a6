#include "dispatcher/history/watchdog.h"

#include <uv.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"

/* An interrupt between two statements is lost, so it is repeated at each look. */
enum { LOOK_EVERY_NS = 50 * 1000 * 1000 };

struct watchdog {
    int64_t patience_ms;
    uv_thread_t thread;
    uv_mutex_t lock; /* Guards the rest. */
    uv_cond_t changed;
    sqlite3 *handle; /* NULL at rest. */
    int64_t due_ms;
    bool has_lost_patience, is_closing;
};

static void keep_watch(void *ctx) {
    struct watchdog *dog = ctx;
    uv_mutex_lock(&dog->lock);
    while (!dog->is_closing) {
        if (!dog->handle) {
            uv_cond_wait(&dog->changed, &dog->lock);
            continue;
        }
        if (dog->has_lost_patience || clock_monotonic_ms() > dog->due_ms) sqlite3_interrupt(dog->handle);
        uv_cond_timedwait(&dog->changed, &dog->lock, LOOK_EVERY_NS);
    }
    uv_mutex_unlock(&dog->lock);
}

struct watchdog *watchdog_open(int64_t patience_ms) {
    struct watchdog *dog = NEW(struct watchdog);
    dog->patience_ms = patience_ms;
    if (uv_mutex_init(&dog->lock) || uv_cond_init(&dog->changed) || uv_thread_create(&dog->thread, keep_watch, dog))
        abort();
    return dog;
}

void watchdog_close(struct watchdog *dog) {
    uv_mutex_lock(&dog->lock);
    dog->is_closing = true;
    uv_cond_signal(&dog->changed);
    uv_mutex_unlock(&dog->lock);
    uv_thread_join(&dog->thread);
    uv_cond_destroy(&dog->changed);
    uv_mutex_destroy(&dog->lock);
    free(dog);
}

void watchdog_watch(struct watchdog *dog, sqlite3 *handle) {
    uv_mutex_lock(&dog->lock);
    if (!dog->handle) uv_cond_signal(&dog->changed);
    dog->handle = handle;
    dog->due_ms = dog->patience_ms ? clock_monotonic_ms() + dog->patience_ms : INT64_MAX;
    uv_mutex_unlock(&dog->lock);
}

void watchdog_rest(struct watchdog *dog) {
    uv_mutex_lock(&dog->lock);
    dog->handle = NULL;
    uv_mutex_unlock(&dog->lock);
}

void watchdog_lose_patience(struct watchdog *dog) {
    uv_mutex_lock(&dog->lock);
    dog->has_lost_patience = true;
    uv_mutex_unlock(&dog->lock);
}

bool watchdog_has_lost_patience(struct watchdog *dog) {
    uv_mutex_lock(&dog->lock);
    bool has_lost_patience = dog->has_lost_patience;
    uv_mutex_unlock(&dog->lock);
    return has_lost_patience;
}
