#include "dispatcher/history/copier.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/model/units.h"

/* One page on its way into the file. */
struct job {
    struct copier *copier;
    struct shard *shard;
    const char *stream;
    struct bookmark from, to;
    struct event_page page;
    int64_t gap_end_ms; /* 0 without a gap. */
    const struct event *event;
};

/* A page with queries and answers may rightly take long, so each of them starts the watchdog's clock again. */
static bool note_progress(struct copier *copier, struct error *err) {
    watchdog_watch(copier->watchdog, copier->ledger.db.handle);
    return !watchdog_has_lost_patience(copier->watchdog) || error_set(err, ERROR_SYSTEM, "it is time to stop");
}

static bool add_answer(void *ctx, const struct archived_answer *answer, struct error *err) {
    struct job *job = ctx;
    return note_progress(job->copier, err) && ledger_add_answer(&job->copier->ledger, job->event, answer, err);
}

static bool add_task(struct job *job, struct error *err) {
    struct copier *copier = job->copier;
    struct ended_round round = ledger_round_of(job->event);
    struct buffer query = {0};
    bool is_added = (!copier->settings->keeps_queries ||
                     (archive_read_query(job->shard, round, &query, err) && note_progress(copier, err))) &&
                    ledger_add_task(&copier->ledger, job->event, query.length ? buffer_span(&query) : SPAN_NONE, err);
    buffer_free(&query);
    return is_added &&
           (!copier->settings->keeps_answers || archive_read_answers(job->shard, round, add_answer, job, err));
}

static bool add_event(struct job *job, struct error *err) {
    struct span name = event_text(job->event, "event");
    if (span_is(name, "task.accepted")) return true; /* The task's ending says all that this does. */
    if (span_is(name, "task.end") || span_is(name, "task.error")) return add_task(job, err);
    if (span_is(name, "subtask.failed")) return ledger_add_failure(&job->copier->ledger, job->event, err);
    return ledger_add_event(&job->copier->ledger, job->stream, job->event, err);
}

/* A file's history starts with the oldest event that it finds: what went before is no gap. */
static void plan_move(struct job *job) {
    const struct event_page *page = &job->page;
    job->to = (struct bookmark){.time_ms = clock_wall_ms(), .gap_count = job->from.gap_count};
    if (page->count > 0) {
        job->to.last = page->events[page->count - 1].id;
        job->to.time_ms = job->to.last.ms;
    }
    if (!page->follows_gap || job->from.time_ms == 0) return;
    bool starts_later = page->count > 0 && page->events[0].id.ms >= job->from.time_ms;
    job->gap_end_ms = starts_later ? page->events[0].id.ms : max_of(clock_wall_ms(), job->from.time_ms);
    job->to.gap_count++;
}

static bool add_page(struct job *job, struct error *err) {
    struct ledger *ledger = &job->copier->ledger;
    if (job->gap_end_ms && !ledger_add_gap(ledger, job->stream, job->from.time_ms, job->gap_end_ms, err)) return false;
    for (size_t i = 0; i < job->page.count; i++) {
        job->event = &job->page.events[i];
        if (!add_event(job, err)) return false;
    }
    return ledger_set_bookmark(ledger, job->stream, job->to, err);
}

static bool commit_page(struct job *job, struct copy *copy, struct error *err) {
    struct ledger *ledger = &job->copier->ledger;
    struct bookmark *now = &copy->bookmark;
    if (!database_begin(&ledger->db, err) || !ledger_get_bookmark(ledger, job->stream, now, err)) return false;
    if (event_id_compare(now->last, job->from.last) != 0 || now->time_ms != job->from.time_ms)
        return database_run(&ledger->db, "ROLLBACK", err); /* Another dispatcher was faster. */

    plan_move(job);
    if (!add_page(job, err) || !database_run(&ledger->db, "COMMIT", err)) return false;
    *copy = (struct copy){.bookmark = job->to, .has_written = true, .has_more = job->page.has_more};
    if (job->gap_end_ms)
        log_warning("the history of %s has a gap of %s: the stream's cap passed the writer, or Redis lost data",
                    job->stream, duration_format(job->gap_end_ms - job->from.time_ms).text);
    return true;
}

bool copier_copy_page(struct copier *copier, struct shard *shard, const char *stream, struct copy *copy,
                      struct error *err) {
    struct job job = {.copier = copier, .shard = shard, .stream = stream};
    bool is_done = ledger_get_bookmark(&copier->ledger, stream, &job.from, err) &&
                   events_read_after(shard, job.from.last, &job.page, err);
    *copy = (struct copy){.bookmark = job.from};
    if (is_done && (job.page.count > 0 || job.page.follows_gap || job.from.time_ms == 0)) {
        watchdog_watch(copier->watchdog, copier->ledger.db.handle);
        is_done = commit_page(&job, copy, err);
        watchdog_rest(copier->watchdog);
    }
    event_page_free(&job.page);
    return is_done;
}

bool copier_prune(struct copier *copier, bool *has_more, struct error *err) {
    struct ledger *ledger = &copier->ledger;
    watchdog_watch(copier->watchdog, ledger->db.handle);
    bool is_done = database_begin(&ledger->db, err) &&
                   ledger_prune(ledger, clock_wall_ms() - copier->settings->retention_ms, has_more, err) &&
                   database_run(&ledger->db, "COMMIT", err);
    watchdog_rest(copier->watchdog);
    return is_done;
}
