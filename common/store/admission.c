#include "common/store/admission.h"

#include "common/base/alloc.h"
#include "common/base/utf8.h"
#include "common/json/object.h"
#include "common/json/text.h"
#include "lua_scripts.h"

enum { EXCERPT_BYTES = 200, REFUSAL_TTL_MS = 10 * 60 * 1000, UNUSED_BY_A_REFUSAL = 6 };

struct admission {
    struct shard *shard;
    struct admission_order order;
    size_t staged_count; /* Submissions that need no more staging. */
    admission_fn *done;
    void *ctx;
};

static void write_refusal_fields(const struct submission *submission, struct buffer *fields) {
    const struct refusal *refusal = &submission->verdict.refusal;
    if (refusal->id[0]) object_put_text(fields, refusal->id_is_valid ? "id" : "bad_id", span_of(refusal->id));
    object_put_text(fields, "code", span_of(refusal_code_name(refusal->code)));
    object_put_text(fields, "reason", span_of(refusal->reason));
    object_put_integer(fields, "ttl_ms", REFUSAL_TTL_MS);
}

static void write_task_fields(const struct submission *submission, struct buffer *fields) {
    const struct task *task = &submission->task;
    object_put_text(fields, "id", span_of(task->id));
    object_put_text(fields, "token", span_of(token_random().text));
    object_put_text(fields, "type", span_of(task->type->name));
    object_put_integer(fields, "total", task->total);
    object_put_integer(fields, "steps", task->step_count);
    object_put_integer(fields, "require", task->terms.require == REQUIRE_ALL ? 0 : task->terms.require);
    object_put_integer(fields, "deadline_ms", task->terms.deadline_ms);
    object_put_integer(fields, "ttl_ms", task->terms.ttl_ms);
    object_put_integer(fields, "max_bytes", task->terms.max_bytes);
    if (task->terms.enough) object_put_integer(fields, "enough", task->terms.enough);
    if (task->items.data) object_put_integer(fields, "items", task->item_count);
    if (task->traceparent[0]) object_put_text(fields, "traceparent", span_of(task->traceparent));
    if (task->has_merge) object_put_boolean(fields, "merge", true);
    if (submission->staged_routes.length || submission->staged_items.length) {
        object_put(fields, SPAN("staged"), SPAN("{"));
        staged_write_member(&submission->staged_routes, "routes", fields);
        staged_write_member(&submission->staged_items, "items", fields);
        object_close(fields);
    }
}

/* Adds what `scratch` holds as an argument, and empties it. */
static void add_scratch(struct redis_command *command, struct buffer *scratch) {
    command_add(command, buffer_span(scratch));
    buffer_truncate(scratch, 0);
}

static void add_task_contents(struct redis_command *command, const struct submission *submission,
                              struct buffer *scratch) {
    const struct task *task = &submission->task;
    for (uint32_t i = 0; i < task->endpoint_count; i++) {
        if (i) buffer_append_byte(scratch, '\n');
        buffer_append_text(scratch, task->endpoints[i]->name);
    }
    add_scratch(command, scratch);
    for (uint32_t i = 0; i < task->endpoint_count; i++) {
        buffer_append_byte(scratch, i ? ',' : '[');
        json_quote(scratch, span_of(task->endpoints[i]->name));
    }
    buffer_append_byte(scratch, ']');
    add_scratch(command, scratch);
    command_add(command, task->plan);
    command_add(command, task->query);
    command_add(command, submission->staged_routes.length ? SPAN("") : buffer_span(&submission->routes));
    command_add(command, submission->staged_items.length ? SPAN("") : buffer_span(&submission->items));
}

static void add_submission(struct redis_command *command, const struct submission *submission, struct buffer *scratch) {
    bool is_refused = submission->verdict.kind == VERDICT_REFUSED;
    object_put_text(scratch, "digest", span_of(submission->digest.text));
    (is_refused ? write_refusal_fields : write_task_fields)(submission, scratch);
    object_close(scratch);
    add_scratch(command, scratch);

    char excerpt[EXCERPT_BYTES + 1];
    utf8_copy_clean(excerpt, sizeof excerpt, submission->text);
    command_add_text(command, excerpt);
    if (!is_refused) add_task_contents(command, submission, scratch);
    for (int i = 0; is_refused && i < UNUSED_BY_A_REFUSAL; i++) command_add(command, SPAN(""));
}

static void read_verdict(struct reply_reader *reader, struct verdict *verdict) {
    struct span word = reply_next_span(reader);
    struct span reason = reply_next_span(reader);
    if (span_is(word, "accepted") || span_is(word, "duplicate")) {
        verdict->kind = span_is(word, "accepted") ? VERDICT_ACCEPTED : VERDICT_DUPLICATE;
        return;
    }
    enum refusal_code code = REFUSAL_BAD_TASK;
    refusal_code_parse(word, &code);
    verdict->kind = VERDICT_REFUSED;
    refusal_set(&verdict->refusal, code, "%.*s", SPAN_ARGS(reason));
}

static enum admission_result read_result(const redisReply *reply, const struct admission_order *order) {
    struct reply_reader reader = reply_read(reply);
    struct span word = reply_next_span(&reader);
    if (span_is(word, "config_changed")) return ADMISSION_CONFIG_CHANGED;
    if (!span_is(word, "admitted")) return ADMISSION_OVERTAKEN;
    bool more_wait = reply_next_integer(&reader);
    for (size_t i = 0; i < order->count; i++) read_verdict(&reader, &order->submissions[i].verdict);
    return more_wait ? ADMISSION_DONE_WITH_MORE : ADMISSION_DONE;
}

/* The next try uploads afresh, and what this one left would crowd it out. */
static void discard_stages(const struct admission *admission) {
    for (size_t i = 0; i < admission->order.count; i++) {
        stage_discard(admission->shard, &admission->order.submissions[i].staged_routes);
        stage_discard(admission->shard, &admission->order.submissions[i].staged_items);
    }
}

static void on_admitted(void *ctx, const redisReply *reply, const struct error *failure) {
    struct admission *admission = ctx;
    enum admission_result result = failure ? ADMISSION_FAILED : read_result(reply, &admission->order);
    if (result != ADMISSION_DONE && result != ADMISSION_DONE_WITH_MORE) discard_stages(admission);
    admission->done(admission->ctx, result, failure);
    free(admission);
}

static void send_admit(struct admission *admission) {
    const struct admission_order *order = &admission->order;
    struct redis_command command = shard_script(admission->shard, &script_admit);
    command_add_text(&command, order->config->digest.text);
    command_add(&command, order->batch_token);
    struct buffer scratch = {0};
    for (size_t i = 0; i < order->count; i++) add_submission(&command, &order->submissions[i], &scratch);
    buffer_free(&scratch);
    shard_send(admission->shard, &command, on_admitted, admission);
}

static void advance(void *ctx, const struct error *failure);

static bool start_staging(struct admission *admission, const struct buffer *bytes, struct staged *staged) {
    if (staged->length || bytes->length <= STAGE_THRESHOLD_BYTES) return false;
    stage_upload(admission->shard, buffer_span(bytes), staged, advance, admission);
    return true;
}

static void advance(void *ctx, const struct error *failure) {
    struct admission *admission = ctx;
    if (failure) {
        on_admitted(admission, NULL, failure);
        return;
    }
    for (; admission->staged_count < admission->order.count; admission->staged_count++) {
        struct submission *submission = &admission->order.submissions[admission->staged_count];
        if (start_staging(admission, &submission->routes, &submission->staged_routes)) return;
        if (start_staging(admission, &submission->items, &submission->staged_items)) return;
    }
    send_admit(admission);
}

void admission_start(struct shard *shard, const struct admission_order *order, admission_fn *done, void *ctx) {
    struct admission *admission = NEW(struct admission);
    *admission = (struct admission){.shard = shard, .order = *order, .done = done, .ctx = ctx};
    advance(admission, NULL);
}
