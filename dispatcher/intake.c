#include "dispatcher/intake.h"

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "common/base/timer.h"
#include "common/engine/trouble.h"
#include "common/store/admission.h"
#include "common/store/inbox.h"

enum {
    AFTER_FAILURE_MS = 250,
    CHECK_ON_LOOP_BYTES = 128 * 1024,
    ENOUGH_SUBTASKS = 2000, /* Bounds how long one admission holds Redis. */
    REFUSALS_LOGGED_A_SECOND = 10,
};

static const char WHAT[] = "admit tasks";

struct intake {
    uv_loop_t *loop;
    const struct store_address *address;
    int shard_index;
    struct config_sync *sync;
    struct shard *shard;
    struct timer *pause;
    struct batch *batch;
    bool is_taking;
    bool cannot_await; /* A full Redis refuses the wait at once, so the pause has to stand in for it. */
    struct trouble trouble;
    uint64_t log_second;
    int refusals_logged;
};

struct batch {
    struct intake *intake; /* NULL if it closed while the batch was being checked. */
    const struct store_address *address;
    int shard_index;
    struct config *config;
    uv_work_t checking;
    struct buffer texts; /* The token, then each text. */
    struct inbox_batch taken;
    size_t checked_count;
    struct submission submissions[];
};

static void on_taken(void *ctx, const redisReply *reply, const struct error *failure);

static void on_awaited(void *ctx, const redisReply *reply, const struct error *failure) {
    (void)reply;
    ((struct intake *)ctx)->cannot_await = failure != NULL;
}

static void take(struct intake *intake, bool after_waiting) {
    if (intake->is_taking || intake->batch || !config_sync_current(intake->sync) || !shard_is_up(intake->shard)) return;
    intake->is_taking = true;
    intake->cannot_await = false;
    if (after_waiting) inbox_await(intake->shard, INBOX_SUBMIT, on_awaited, intake);
    inbox_take(intake->shard, on_taken, intake);
}

static struct span keep(struct buffer *texts, struct span text) {
    struct span copy = {buffer_reserve(texts, text.length), text.length};
    buffer_append(texts, text);
    return copy;
}

static struct batch *batch_open(struct intake *intake, const struct inbox_batch *taken) {
    struct batch *batch = alloc_zeroed(1, sizeof *batch + taken->count * sizeof batch->submissions[0]);
    batch->intake = intake;
    batch->address = intake->address;
    batch->shard_index = intake->shard_index;
    batch->config = config_retain(config_sync_current(intake->sync));
    batch->checking.data = batch;
    batch->taken = *taken;

    size_t bytes = taken->token.length;
    for (size_t i = 0; i < taken->count; i++) bytes += taken->entries[i].text.length;
    buffer_reserve(&batch->texts, bytes); /* So that no copy moves an earlier one. */
    batch->taken.token = keep(&batch->texts, taken->token);
    for (size_t i = 0; i < taken->count; i++)
        batch->taken.entries[i].text = keep(&batch->texts, taken->entries[i].text);
    return batch;
}

static void batch_close(struct batch *batch) {
    if (batch->intake) batch->intake->batch = NULL;
    for (size_t i = 0; i < batch->checked_count; i++) submission_free(&batch->submissions[i]);
    buffer_free(&batch->texts);
    config_release(batch->config);
    free(batch);
}

/* On either thread. What it leaves unchecked comes back as the next batch. */
static void check(uv_work_t *work) {
    struct batch *batch = work->data;
    size_t subtasks = 0;
    for (size_t i = 0; i < batch->taken.count && subtasks < ENOUGH_SUBTASKS; i++) {
        struct submission *submission = &batch->submissions[batch->checked_count++];
        submission_check(submission, batch->taken.entries[i].text, batch->taken.entries[i].length, batch->config,
                         batch->address, batch->shard_index);
        subtasks += submission->task.total;
    }
}

static void log_verdict(struct intake *intake, const struct verdict *verdict) {
    struct log_subject subject = {.task = verdict->refusal.id[0] ? verdict->refusal.id : NULL};
    if (verdict->kind != VERDICT_REFUSED) {
        log_about(LOG_LEVEL_DEBUG, subject, verdict->kind == VERDICT_ACCEPTED ? "accepted" : "submitted again");
        return;
    }
    uint64_t second = uv_now(intake->loop) / 1000;
    intake->refusals_logged = second == intake->log_second ? intake->refusals_logged + 1 : 1;
    intake->log_second = second;
    if (intake->refusals_logged <= REFUSALS_LOGGED_A_SECOND)
        log_about(LOG_LEVEL_WARNING, subject, "refused (%s): %s", refusal_code_name(verdict->refusal.code),
                  verdict->refusal.reason);
}

static void pause_after(struct intake *intake, const struct error *failure) {
    if (failure)
        trouble_note(&intake->trouble, WHAT, failure);
    else
        config_sync_refresh(intake->sync);
    timer_set(intake->pause, AFTER_FAILURE_MS);
}

static void on_admitted(void *ctx, enum admission_result result, const struct error *failure) {
    struct batch *batch = ctx;
    struct intake *intake = batch->intake;
    if (result == ADMISSION_DONE || result == ADMISSION_DONE_WITH_MORE) {
        trouble_clear(&intake->trouble, WHAT);
        for (size_t i = 0; i < batch->checked_count; i++) log_verdict(intake, &batch->submissions[i].verdict);
    }
    batch_close(batch);
    if (result == ADMISSION_FAILED || result == ADMISSION_CONFIG_CHANGED)
        pause_after(intake, failure);
    else
        take(intake, result == ADMISSION_DONE);
}

static void on_checked(uv_work_t *work, int status) {
    (void)status;
    struct batch *batch = work->data;
    if (!batch->intake) {
        batch_close(batch);
        return;
    }
    struct admission_order order = {batch->config, batch->taken.token, batch->submissions, batch->checked_count};
    admission_start(batch->intake->shard, &order, on_admitted, batch);
}

static void on_taken(void *ctx, const redisReply *reply, const struct error *failure) {
    struct intake *intake = ctx;
    intake->is_taking = false;
    struct inbox_batch taken;
    if (!failure) inbox_read_batch(reply, &taken);
    if (failure || !taken.has_config) {
        pause_after(intake, failure);
    } else if (taken.count == 0 && intake->cannot_await) {
        timer_set(intake->pause, AFTER_FAILURE_MS);
    } else if (taken.count == 0) {
        take(intake, true);
    } else if ((intake->batch = batch_open(intake, &taken))->texts.length > CHECK_ON_LOOP_BYTES) {
        uv_queue_work(intake->loop, &intake->batch->checking, check, on_checked);
    } else {
        check(&intake->batch->checking);
        on_checked(&intake->batch->checking, 0);
    }
}

static void on_pause_over(void *ctx) { take(ctx, false); }

static void on_up(void *ctx, struct shard *shard) {
    (void)shard;
    take(ctx, false);
}

struct intake *intake_open(uv_loop_t *loop, const struct store_address *address, int shard, struct config_sync *sync) {
    struct intake *intake = NEW(struct intake);
    *intake = (struct intake){.loop = loop, .address = address, .shard_index = shard, .sync = sync};
    intake->pause = timer_open(loop, on_pause_over, intake);
    intake->shard = shard_open(loop, address, shard, (struct shard_events){.on_up = on_up, .ctx = intake});
    return intake;
}

void intake_wake(struct intake *intake) { take(intake, false); }

void intake_close(struct intake *intake) {
    shard_close(intake->shard);
    if (intake->batch) intake->batch->intake = NULL;
    timer_close(intake->pause);
    free(intake);
}
