#include "worker/probe.h"

#include <stdio.h>

#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/daemon/exit.h"
#include "common/daemon/lifecycle.h"
#include "common/json/object.h"
#include "common/json/scan.h"
#include "common/model/task.h"
#include "worker/http/fetch.h"

enum { SHOWN_ANSWER_BYTES = 1000 };

struct probe {
    struct lifecycle *life;
    struct fetch_order order;
    bool has_reported;
};

static void write_outcome(const struct fetch_report *report, struct buffer *out) {
    object_put_boolean(out, "ok", report->result != FETCH_FAILED);
    if (report->result == FETCH_FAILED) {
        object_start_member(out, SPAN("error"));
        failure_write_json(report->failure, out);
        object_put_boolean(out, "retried", report->retryable);
        object_put_integer(out, "retry_after_ms", report->retry_after_ms);
    } else if (report->result == FETCH_MORE) {
        object_put_boolean(out, "more_pages", true);
    } else {
        char start[SHOWN_ANSWER_BYTES + 1];
        utf8_copy_clean(start, sizeof start, report->answer);
        object_put_integer(out, "rows", report->row_count);
        object_put_integer(out, "bytes", (int64_t)report->answer.length);
        object_put_text(out, "answer", span_of(start));
    }
}

static void on_report(void *ctx, const struct fetch_report *report) {
    struct probe *probe = ctx;
    lifecycle_finish(probe->life, EXIT_DONE);
    if (report->result == FETCH_STARVED) return;
    const struct step *step = &probe->order.plan->steps[0];
    struct buffer out = {0};
    object_put_text(&out, "endpoint", span_of(probe->order.endpoint->name));
    object_put_text(&out, "type", span_of(step->name));
    object_put_text(&out, "method", span_of(step->method));
    object_put_integer(&out, "duration_ms", report->latency_us / 1000);
    write_outcome(report, &out);
    puts(object_close(&out).data);
    buffer_free(&out);
    probe->has_reported = true;
}

static bool call_once(struct fetch_order order, struct error *err) {
    struct probe probe = {.life = lifecycle_open((struct lifecycle_events){0}), .order = order};
    struct http_client *client = http_client_open(lifecycle_loop(probe.life), (size_t)order.endpoint->max_answer_bytes);
    struct slots *slots = slots_open(client);
    struct fetch *fetch = fetch_open(slots, &order, on_report, &probe);
    fetch_start(fetch);
    lifecycle_run(probe.life);
    fetch_close(fetch);
    slots_close(slots);
    http_client_close(client);
    lifecycle_close(probe.life);
    return probe.has_reported || error_set(err, ERROR_SYSTEM, "the call was interrupted, or lacked file descriptors");
}

static bool call_for_task(struct config *config, struct span text, struct error *err) {
    struct task task;
    struct refusal refusal;
    if (!task_parse(text, config, ID_REQUIRED, &task, &refusal))
        return error_set(err, ERROR_INPUT, "%s", refusal.reason);
    struct token key = token_random();
    struct fetch_order order = {
        .config = config,
        .endpoint = task.endpoints[0],
        .plan = plan_parse(task.plan, err),
        .task_id = span_of(task.id),
        .round = 1,
        .query = task.query,
        .item = json_element(task.items, 0),
        .idempotency_key = span_of(key.text),
    };
    bool good = order.plan && call_once(order, err);
    plan_release(order.plan);
    task_free(&task);
    return good;
}

int probe_run(void) {
    struct error err;
    struct buffer input = {0};
    struct span document;
    struct config *config = NULL;
    bool good = file_read("-", CONFIG_MAX_BYTES + TASK_MAX_BYTES, &input, &err) &&
                json_check(buffer_span(&input), &document, &err) &&
                (config = config_parse(json_member(document, SPAN("config")), &err)) &&
                call_for_task(config, json_member(document, SPAN("task")), &err);
    config_release(config);
    buffer_free(&input);
    return good ? EXIT_DONE : exit_report(&err);
}
