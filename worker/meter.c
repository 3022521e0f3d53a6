#include "worker/meter.h"

#include <uthash.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/timer.h"
#include "common/json/object.h"
#include "common/store/meters.h"

/* The second bounds what a worker costs Redis. With more endpoints in use they take turns, and lose nothing. */
enum { PERIOD_MS = 1000, ENDPOINTS_PER_REPORT = 200 };

/* What has gathered for one endpoint. */
struct sheet {
    char *endpoint;
    struct tally tally;
    struct buffer errors[METER_ERRORS_KEPT]; /* A ring of lines of JSON. */
    size_t error_count;
    UT_hash_handle hh;
};

struct meter {
    struct shard *shard;
    struct timer *timer;
    struct sheet *sheets; /* Oldest first. */
    bool is_reporting;
    void (*on_drained)(void *ctx);
    void *ctx;
};

static void remove_first_sheet(struct meter *meter) {
    struct sheet *sheet = meter->sheets;
    HASH_DEL(meter->sheets, sheet);
    for (size_t i = 0; i < METER_ERRORS_KEPT; i++) buffer_free(&sheet->errors[i]);
    free(sheet->endpoint);
    free(sheet);
}

static void add_sheet(struct redis_command *command, const struct sheet *sheet) {
    struct buffer errors = {0};
    for (size_t i = 0; i < METER_ERRORS_KEPT; i++)
        buffer_append(&errors, buffer_span(&sheet->errors[(sheet->error_count + i) % METER_ERRORS_KEPT]));
    meters_add(command, sheet->endpoint, &sheet->tally, buffer_span(&errors));
    buffer_free(&errors);
}

static void on_reported(void *ctx, const redisReply *reply, const struct error *failure) {
    (void)reply;
    struct meter *meter = ctx;
    if (failure) log_debug("some measurements may be lost: %s", failure->message);
    meter->is_reporting = false;
    if (meter->on_drained) timer_set(meter->timer, 0);
}

static void report(struct meter *meter) {
    struct redis_command command = meters_start(meter->shard);
    for (int i = 0; i < ENDPOINTS_PER_REPORT && meter->sheets; i++) {
        add_sheet(&command, meter->sheets);
        remove_first_sheet(meter);
    }
    meter->is_reporting = true;
    shard_send(meter->shard, &command, on_reported, meter);
}

static void on_due(void *ctx) {
    struct meter *meter = ctx;
    if (meter->sheets && !meter->is_reporting && shard_is_up(meter->shard)) report(meter);
    if (meter->on_drained && !meter->is_reporting) {
        timer_stop(meter->timer);
        meter->on_drained(meter->ctx);
    } else if (meter->sheets) {
        timer_set(meter->timer, PERIOD_MS);
    }
}

static struct sheet *sheet_of(struct meter *meter, const char *endpoint) {
    struct sheet *sheet;
    HASH_FIND_STR(meter->sheets, endpoint, sheet);
    if (sheet) return sheet;
    sheet = NEW(struct sheet);
    sheet->endpoint = text_copy(endpoint);
    HASH_ADD_KEYPTR(hh, meter->sheets, sheet->endpoint, strlen(sheet->endpoint), sheet);
    timer_set_within(meter->timer, PERIOD_MS);
    return sheet;
}

void meter_note_claim(struct meter *meter, const char *endpoint, int64_t waited_ms) {
    struct tally *tally = &sheet_of(meter, endpoint)->tally;
    tally->claims++;
    if (waited_ms >= 0) histogram_add(&tally->wait, waited_ms * 1000);
}

static void note_error(struct sheet *sheet, struct span task_id, const struct failure *failure) {
    struct buffer *line = &sheet->errors[sheet->error_count++ % METER_ERRORS_KEPT];
    buffer_truncate(line, 0);
    object_put_integer(line, "time", clock_wall_ms());
    object_put_text(line, "code", span_of(failure_code_name(failure->code)));
    object_put_text(line, "message", span_of(failure->message));
    if (failure->status) object_put_integer(line, "status", failure->status);
    if (task_id.length) object_put_text(line, "id", task_id);
    object_close(line);
    buffer_append_byte(line, '\n');
}

void meter_note_call(struct meter *meter, const char *endpoint, struct span task_id,
                     const struct fetch_report *report) {
    if (report->result == FETCH_STARVED) return;
    struct sheet *sheet = sheet_of(meter, endpoint);
    if (report->health != HEALTH_UNKNOWN) histogram_add(&sheet->tally.latency, report->latency_us);
    if (report->result == FETCH_FAILED) {
        sheet->tally.failures[report->failure->code]++;
        note_error(sheet, task_id, report->failure);
    } else {
        sheet->tally.successes++;
    }
}

void meter_drain(struct meter *meter, void (*done)(void *ctx), void *ctx) {
    meter->on_drained = done;
    meter->ctx = ctx;
    on_due(meter);
}

struct meter *meter_open(uv_loop_t *loop, struct shard *shard) {
    struct meter *meter = NEW(struct meter);
    *meter = (struct meter){.shard = shard, .timer = timer_open(loop, on_due, meter)};
    return meter;
}

void meter_close(struct meter *meter) {
    while (meter->sheets) remove_first_sheet(meter);
    timer_close(meter->timer);
    free(meter);
}
