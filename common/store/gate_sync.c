#include "common/store/gate_sync.h"

#include <zlib.h>

#include "common/json/object.h"
#include "lua_scripts.h"

struct gate_settings gate_settings_of(const struct endpoint *endpoint) {
    return (struct gate_settings){
        .concurrency = endpoint->concurrency,
        .rate_per_second = endpoint->rate_per_second,
        .breaker = endpoint->breaker,
        .when_down = endpoint->when_down,
        .retry_budget = endpoint->retry_budget,
        .url_hash = (uint32_t)crc32_z(0, (const Bytef *)endpoint->url.text, strlen(endpoint->url.text)),
    };
}

/* Settings and reports travel as JSON objects, in which an absent count is 0. */
static void put_count(struct buffer *json, const char *name, int64_t value) {
    if (value > 0) object_put_integer(json, name, value);
}

static void add_object(struct redis_command *command, struct buffer *object) {
    command_add(command, object_close(object));
    buffer_free(object);
}

void gate_settings_add(const struct gate_settings *settings, struct redis_command *command) {
    struct buffer json = {0};
    put_count(&json, "min", settings->concurrency.min);
    put_count(&json, "max", settings->concurrency.max);
    if (settings->rate_per_second > 0) object_put_real(&json, "rate", settings->rate_per_second);
    if (settings->breaker.enabled) {
        object_put_integer(&json, "failures", settings->breaker.failures);
        object_put_integer(&json, "probe_after_ms", settings->breaker.probe_after_ms);
        object_put_integer(&json, "url_hash", settings->url_hash);
    }
    put_count(&json, "waits", settings->when_down == WHEN_DOWN_WAIT);
    if (settings->retry_budget.enabled) object_put_real(&json, "ratio", settings->retry_budget.ratio);
    add_object(command, &json);
}

static void put_outcomes(struct buffer *json, const struct gate_outcomes *outcomes) {
    put_count(json, "finished", outcomes->finished);
    put_count(json, "first_tries", outcomes->first_tries);
    put_count(json, "successes", outcomes->successes);
    put_count(json, "overloads", outcomes->overloads);
    put_count(json, "unused_tokens", outcomes->unused_tokens);
    if (outcomes->latency_sum_ms > 0) {
        object_put_real(json, "latency_sum", outcomes->latency_sum_ms);
        object_put_real(json, "latency_squares", outcomes->latency_squares_ms2);
    }
}

static void put_evidence(struct buffer *json, const struct gate_evidence *evidence) {
    put_count(json, "failures", evidence->failures);
    if (evidence->failures > 0) object_put_integer(json, "failure_age_ms", evidence->failure_age_ms);
    if (evidence->response_age_ms >= 0) object_put_integer(json, "response_age_ms", evidence->response_age_ms);
}

struct redis_command gate_sync_start(const struct shard *shard, const char *worker_id) {
    struct redis_command command = shard_script(shard, &script_gate_sync);
    command_add_text(&command, worker_id);
    return command;
}

void gate_sync_add(struct redis_command *command, const char *endpoint, const struct gate_settings *settings,
                   const struct gate_report *report) {
    struct buffer json = {0};
    put_count(&json, "held", report->held);
    put_count(&json, "wanted", report->wanted);
    put_outcomes(&json, &report->outcomes);
    put_evidence(&json, &report->evidence);
    put_count(&json, "probe_held", report->probe == PROBE_HELD);
    put_count(&json, "probe_failed", report->probe == PROBE_FAILED);
    put_count(&json, "retry_after_ms", report->retry_after_ms);
    put_count(&json, "overtaken", report->overtaken);

    command_add_text(command, endpoint);
    gate_settings_add(settings, command);
    add_object(command, &json);
    command_add(command, report->cases);
}

struct gate_grant gate_sync_next_grant(struct reply_reader *reader) {
    struct gate_grant grant = {0};
    grant.permits = (int)reply_next_integer(reader);
    grant.is_probe = reply_next_integer(reader) != 0;
    grant.hold = hold_parse(reply_next_span(reader));
    grant.wait_ms = reply_next_integer(reader);
    grant.listed = reply_next_integer(reader) != 0;
    grant.limit = (int)reply_next_integer(reader);
    struct span change = reply_next_span(reader);
    if (span_is(change, "opened")) grant.change = BREAKER_JUST_OPENED;
    if (span_is(change, "closed")) grant.change = BREAKER_JUST_CLOSED;
    grant.verdicts = reply_next_span(reader);
    return grant;
}

void gate_list_holds(struct shard *shard, shard_reply_fn *done, void *ctx) {
    struct redis_command command = shard_script(shard, &script_gate_holds);
    shard_send(shard, &command, done, ctx);
}
