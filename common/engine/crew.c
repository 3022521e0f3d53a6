#include "common/engine/crew.h"

#include <utlist.h>

#include "common/base/alloc.h"

struct job {
    struct job *prev, *next;
    crew_work_fn *work;
    crew_done_fn *done;
    void *ctx;
};

struct crew {
    const struct store_address *address;
    uv_async_t finished_signal;
    uv_thread_t *threads;
    int thread_count, max_threads;
    int unfinished; /* Jobs whose `done` has not run. */

    uv_mutex_t lock; /* Guards the rest. */
    uv_cond_t changed;
    struct job *waiting, *finished;
    bool closing;
};

static void serve(void *ctx) {
    struct crew *crew = ctx;
    struct store *store = store_open_blocking(crew->address);
    uv_mutex_lock(&crew->lock);
    while (!crew->closing) {
        struct job *job = crew->waiting;
        if (!job) {
            uv_cond_wait(&crew->changed, &crew->lock);
            continue;
        }
        DL_DELETE(crew->waiting, job);
        uv_mutex_unlock(&crew->lock);
        job->work(job->ctx, store);
        uv_mutex_lock(&crew->lock);
        DL_APPEND(crew->finished, job);
        uv_async_send(&crew->finished_signal);
    }
    uv_mutex_unlock(&crew->lock);
    store_close(store);
}

static void report(struct crew *crew, struct job **list, bool ran) {
    uv_mutex_lock(&crew->lock);
    struct job *jobs = *list;
    *list = NULL;
    uv_mutex_unlock(&crew->lock);

    for (struct job *job = jobs, *following; job; job = following) {
        following = job->next;
        crew->unfinished--;
        job->done(job->ctx, ran);
        free(job);
    }
}

static void on_finished(uv_async_t *signal) {
    struct crew *crew = signal->data;
    report(crew, &crew->finished, true);
}

struct crew *crew_open(uv_loop_t *loop, const struct store_address *address, int max_threads) {
    struct crew *crew = NEW(struct crew);
    crew->address = address;
    crew->max_threads = max_threads;
    crew->threads = NEW_ARRAY(uv_thread_t, (size_t)max_threads);
    if (uv_mutex_init(&crew->lock) || uv_cond_init(&crew->changed) ||
        uv_async_init(loop, &crew->finished_signal, on_finished))
        abort();
    crew->finished_signal.data = crew;
    return crew;
}

void crew_run(struct crew *crew, crew_work_fn *work, crew_done_fn *done, void *ctx) {
    struct job *job = NEW(struct job);
    *job = (struct job){.work = work, .done = done, .ctx = ctx};
    uv_mutex_lock(&crew->lock);
    DL_APPEND(crew->waiting, job);
    bool closing = crew->closing;
    uv_mutex_unlock(&crew->lock);
    uv_cond_signal(&crew->changed);

    if (++crew->unfinished <= crew->thread_count || crew->thread_count == crew->max_threads || closing) return;
    if (uv_thread_create(&crew->threads[crew->thread_count], serve, crew) == 0)
        crew->thread_count++;
    else if (crew->thread_count == 0)
        abort();
}

static void on_closed(uv_handle_t *signal) {
    struct crew *crew = signal->data;
    uv_cond_destroy(&crew->changed);
    uv_mutex_destroy(&crew->lock);
    free(crew->threads);
    free(crew);
}

void crew_close(struct crew *crew) {
    uv_mutex_lock(&crew->lock);
    crew->closing = true;
    uv_mutex_unlock(&crew->lock);
    uv_cond_broadcast(&crew->changed);
    for (int i = 0; i < crew->thread_count; i++) uv_thread_join(&crew->threads[i]);

    report(crew, &crew->finished, true);
    while (crew->waiting) report(crew, &crew->waiting, false);
    uv_close((uv_handle_t *)&crew->finished_signal, on_closed);
}
