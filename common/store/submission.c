#include "common/store/submission.h"

#include <stdio.h>

#include "common/base/utf8.h"
#include "common/json/scan.h"
#include "common/store/routes.h"

/* Subtask i is item i / n for endpoint i % n, so each endpoint's subtasks lie n apart. */
static void lay_out_items(struct submission *submission) {
    const struct task *task = &submission->task;
    buffer_reserve(&submission->routes, (size_t)task->total * ROUTE_SIZE);
    buffer_reserve(&submission->items, task->items.length);
    struct json_walk walk = json_walk_into(task->items);
    struct route route = {.next = task->endpoint_count};
    for (struct span item; json_next_element(&walk, &item);) {
        route.item_offset = (uint32_t)submission->items.length;
        route.item_length = (uint32_t)item.length;
        buffer_append(&submission->items, item);
        for (route.endpoint = 0; route.endpoint < task->endpoint_count; route.endpoint++, route.next++)
            route_append(&submission->routes, &route);
    }
}

static void make_id(struct submission *submission, const struct store_address *address, int shard) {
    struct buffer id = {0};
    if (shard == ANY_SHARD)
        address_make_id(address, &id);
    else
        address_make_id_on(address, shard, &id);
    snprintf(submission->task.id, sizeof submission->task.id, "%s", buffer_text(&id));
    buffer_free(&id);
}

static bool check_text(struct submission *submission, size_t length, const struct config *config) {
    struct refusal *refusal = &submission->verdict.refusal;
    if (length > TASK_MAX_BYTES) {
        task_refuse_oversized(span_head(submission->text, TASK_HEAD_BYTES), length, refusal);
        submission->digest = token_digest(span_head(submission->text, TASK_HEAD_BYTES));
        return false;
    }
    enum id_rule rule = submission->shard == ANY_SHARD ? ID_OPTIONAL : ID_REQUIRED;
    if (task_parse(submission->text, config, rule, &submission->task, refusal)) {
        submission->digest = submission->task.digest;
        return true;
    }
    submission->task = (struct task){0};
    submission->digest = token_digest(span_trim(utf8_skip_bom(submission->text)));
    return false;
}

void submission_check(struct submission *submission, struct span text, size_t length, const struct config *config,
                      const struct store_address *address, int shard) {
    *submission = (struct submission){.text = text, .shard = shard};
    struct task *task = &submission->task;
    struct refusal *refusal = &submission->verdict.refusal;
    bool is_sound = check_text(submission, length, config);
    bool needs_id = is_sound && !task->id[0];
    if (needs_id) make_id(submission, address, ANY_SHARD);
    if (is_sound) {
        memcpy(refusal->id, task->id, sizeof task->id);
        refusal->id_is_valid = true;
    }

    struct span id = span_of(refusal->id);
    if (shard == ANY_SHARD) submission->shard = address_shard_of_task(address, id);
    if (submission->shard < 0) submission->shard = 0;
    struct error err;
    if (refusal->id_is_valid && !address_check_id(address, submission->shard, id, &err)) {
        refusal->id_is_valid = false;
        is_sound = refusal_set(refusal, REFUSAL_BAD_ID, "%s", err.message);
    }

    submission->may_move = shard == ANY_SHARD && (needs_id || !refusal->id_is_valid);
    submission->verdict.kind = is_sound ? VERDICT_ACCEPTED : VERDICT_REFUSED;
    if (is_sound && task->items.data) lay_out_items(submission);
}

void submission_move(struct submission *submission, const struct store_address *address, int shard) {
    submission->shard = shard;
    if (submission->verdict.kind == VERDICT_REFUSED) return;
    make_id(submission, address, shard);
    memcpy(submission->verdict.refusal.id, submission->task.id, sizeof submission->task.id);
}

void submission_free(struct submission *submission) {
    task_free(&submission->task);
    buffer_free(&submission->routes);
    buffer_free(&submission->items);
}
