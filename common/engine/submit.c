#include "common/engine/submit.h"

#include "common/engine/fleet_config.h"
#include "common/store/admission.h"

/* Each further try means that the config changed again within one round trip. */
enum { MAX_TRIES = 10 };

struct waiter {
    bool is_done;
    enum admission_result result;
    struct error *err;
};

static void on_admission(void *ctx, enum admission_result result, const struct error *failure) {
    struct waiter *waiter = ctx;
    waiter->is_done = true;
    waiter->result = result;
    if (failure) *waiter->err = *failure;
}

/* Connects to the submission's shard or, if that is down and any would do, to the next that is up. */
static struct shard *reach_shard(struct store *store, struct submission *submission, struct error *err) {
    int count = store_shard_count(store);
    for (int tries = 1; !shard_adopt(store_shard(store, submission->shard), err); tries++) {
        if (tries == count || !submission->may_move || !store_may_be_partly_up(store, err)) return NULL;
        submission_move(submission, store_address(store), (submission->shard + 1) % count);
    }
    return store_shard(store, submission->shard);
}

static enum admission_result try_to_admit(struct store *store, const struct submit_request *request,
                                          const struct config *config, struct verdict *verdict, struct error *err) {
    struct submission submission;
    submission_check(&submission, request->text, request->text.length, config, store_address(store), ANY_SHARD);
    if (!submission.task.traceparent[0] && traceparent_is_valid(request->traceparent))
        memcpy(submission.task.traceparent, request->traceparent.data, TRACEPARENT_LENGTH);

    struct shard *shard = reach_shard(store, &submission, err);
    struct waiter waiter = {.result = ADMISSION_FAILED, .err = err};
    if (shard) {
        struct admission_order order = {config, SPAN(""), &submission, 1};
        admission_start(shard, &order, on_admission, &waiter);
        while (!waiter.is_done) uv_run(store_loop(store), UV_RUN_ONCE);
    }
    *verdict = submission.verdict;
    submission_free(&submission);
    return waiter.result;
}

bool submit_task(struct store *store, const struct submit_request *request, struct verdict *verdict,
                 struct error *err) {
    for (int try = 0; try < MAX_TRIES; try++) {
        struct config *config =
            try == 0 && request->config ? config_retain(request->config) : fleet_config_read(store, NULL, NULL, err);
        if (!config) return false;
        enum admission_result result = try_to_admit(store, request, config, verdict, err);
        config_release(config);
        if (result == ADMISSION_DONE || result == ADMISSION_FAILED) return result == ADMISSION_DONE;
    }
    return error_set(err, ERROR_CONFLICT,
                     "the config kept changing while the task was being admitted: submit it again");
}
