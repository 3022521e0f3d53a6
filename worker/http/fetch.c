#include "worker/http/fetch.h"

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "worker/http/decoder.h"
#include "worker/http/diagnosis.h"
#include "worker/http/slots.h"

/* About 0.1 ms of work. More would hold up the loop; less is not worth the trip to another thread. */
enum { LOOP_WORK_BYTES = 64 << 10 };

enum fetch_state {
    STATE_RESTING,  /* Before a request, or after its report. */
    STATE_CALLING,  /* The slot has it. */
    STATE_DECODING, /* On the loop, or waiting for the budget. */
    STATE_WORKING,  /* The thread pool has it, and nothing that the decoder uses may be touched. */
};

struct fetch {
    struct fetch_order order;
    struct http_client *client;
    struct slots *slots;
    struct slot *slot; /* NULL once it has its answer, or is closed. */
    fetch_fn *on_report;
    void *ctx;

    enum fetch_state state;
    bool is_starved;
    struct account account;
    struct call call;
    struct response response;
    struct decoder decoder;
    uv_work_t work;
    struct failure failure;
    struct fetch_report report;
};

static void set_starved(struct fetch *fetch, bool is_starved) {
    fetch->client->starved_fetches += is_starved - fetch->is_starved;
    fetch->is_starved = is_starved;
    if (is_starved) fetch->client->last_starved_ms = uv_now(fetch->client->loop);
}

static void give_back_slot(struct fetch *fetch) {
    if (fetch->slot) slots_give_back(fetch->slots, fetch->slot);
    fetch->slot = NULL;
}

/* The owner may close the fetch, so this is the last thing that any caller does. */
static void report(struct fetch *fetch, enum fetch_result result, enum health health) {
    if (result != FETCH_ANSWERED) decoder_drop_response(&fetch->decoder);
    if (result == FETCH_ANSWERED) give_back_slot(fetch); /* The next request finds it still in the CPU's cache. */
    buffer_free(&fetch->response.body);
    budget_set(fetch->client->budget, &fetch->account, decoder_held_bytes(&fetch->decoder));
    set_starved(fetch, result == FETCH_STARVED);
    fetch->state = STATE_RESTING;
    fetch->report.result = result;
    fetch->report.health = health;
    fetch->report.latency_us = fetch->call.latency_us;
    fetch->report.pages = fetch->decoder.pager.spec ? fetch->decoder.pager.pages : result == FETCH_ANSWERED;
    fetch->on_report(fetch->ctx, &fetch->report);
}

static void report_failure(struct fetch *fetch, enum health health, struct span body) {
    struct failure *failure = &fetch->failure;
    const struct head *head = &fetch->response.head;
    if (fetch->decoder.pager.pages) {
        struct failure cause = *failure;
        failure_set(failure, cause.code, "page %d: %s", fetch->decoder.pager.pages + 1, cause.message);
    }
    failure->status = head->status >= 200 ? head->status : 0;
    secrets_redact(fetch->client->secrets, buffer_span(&fetch->slot->request.credentials), body, failure);
    fetch->report.failure = failure;
    fetch->report.retryable = endpoint_retries_failure(fetch->order.endpoint, failure);
    fetch->report.retry_after_ms = head_retry_after_ms(head, clock_wall_ms());
    report(fetch, FETCH_FAILED, health);
}

static void report_decoded(struct fetch *fetch) {
    const struct decoder *decoder = &fetch->decoder;
    if (decoder->stage == DECODER_FAILED) {
        report_failure(fetch, HEALTH_GOOD, buffer_span(&decoder->body));
    } else if (decoder->stage == DECODER_WANTS_PAGE) {
        report(fetch, FETCH_MORE, HEALTH_GOOD);
    } else {
        fetch->report.answer = decoder->answer;
        fetch->report.row_count = decoder->row_count;
        fetch->report.run = buffer_span(&decoder->run);
        report(fetch, FETCH_ANSWERED, HEALTH_GOOD);
    }
}

static void destroy(struct fetch *fetch) {
    head_clear(&fetch->response.head);
    buffer_free(&fetch->response.body);
    decoder_free(&fetch->decoder);
    budget_set(fetch->client->budget, &fetch->account, 0);
    plan_release(fetch->order.plan);
    config_release(fetch->order.config);
    client_release(fetch->client);
    free(fetch);
}

static void decode(struct fetch *fetch);

static void work(uv_work_t *request) { decoder_run_stage(&((struct fetch *)request->data)->decoder); }

static void on_worked(uv_work_t *request, int status) {
    (void)status;
    struct fetch *fetch = request->data;
    if (fetch->slot)
        decode(fetch);
    else
        destroy(fetch);
}

static void decode(struct fetch *fetch) {
    struct decoder *decoder = &fetch->decoder;
    fetch->state = STATE_DECODING;
    while (!decoder_is_done(decoder)) {
        size_t needed_bytes = decoder_held_bytes(decoder) + decoder_extra_bytes(decoder);
        if (!budget_ask(fetch->client->budget, &fetch->account, needed_bytes, BUDGET_WHOLE)) return;
        if (decoder_work_bytes(decoder) > LOOP_WORK_BYTES) {
            fetch->state = STATE_WORKING;
            fetch->work.data = fetch;
            uv_queue_work(fetch->client->loop, &fetch->work, work, on_worked);
            return;
        }
        decoder_run_stage(decoder);
    }
    report_decoded(fetch);
}

static void on_granted(void *ctx) {
    struct fetch *fetch = ctx;
    if (fetch->state == STATE_CALLING)
        slot_resume(fetch->slot);
    else
        decode(fetch);
}

static void take_response(struct fetch *fetch) {
    struct response *response = &fetch->response;
    if (!head_is_success(&response->head)) {
        enum health health = diagnose_status(&response->head, &fetch->failure);
        struct buffer text = decode_error_body(fetch->order.endpoint, &response->head, buffer_span(&response->body),
                                               REDACTED_BODY_BYTES);
        report_failure(fetch, health, buffer_span(&text));
        buffer_free(&text);
    } else if (!fetch->order.plan) {
        fetch->report.answer = SPAN("null");
        report(fetch, FETCH_ANSWERED, HEALTH_GOOD);
    } else {
        decoder_begin(&fetch->decoder, &response->head, buffer_take(&response->body),
                      buffer_span(&fetch->slot->request.url));
        decode(fetch);
    }
}

static void on_call_end(void *ctx) {
    struct fetch *fetch = ctx;
    fetch->call.lacked_descriptor = fetch->call.end == CALL_NO_DESCRIPTOR;
    switch (fetch->call.end) {
    case CALL_RESPONDED:
        take_response(fetch);
        break;
    case CALL_TOO_LARGE:
        diagnose_too_large(fetch->order.endpoint, "the answer", fetch->decoder.pager.pages, &fetch->failure);
        report_failure(fetch, HEALTH_GOOD, SPAN_NONE);
        break;
    case CALL_FAILED:
        report_failure(fetch, fetch->call.health, SPAN_NONE);
        break;
    case CALL_NO_DESCRIPTOR:
        client_note_shortage(fetch->client);
        slots_shed_connections(fetch->client);
        report(fetch, FETCH_STARVED, HEALTH_UNKNOWN);
        break;
    case CALL_NO_MEMORY:
        fetch->response.may_wait = true;
        report(fetch, FETCH_STARVED, HEALTH_UNKNOWN);
        break;
    }
}

static const struct step *step_of(const struct fetch_order *order) {
    return order->plan ? &order->plan->steps[order->step] : NULL;
}

struct fetch *fetch_open(struct slots *slots, const struct fetch_order *order, fetch_fn *on_report, void *ctx) {
    struct http_client *client = slots_client(slots);
    struct fetch *fetch = alloc_resize(NULL, 1, sizeof *fetch);
    *fetch = (struct fetch){
        .order = *order,
        .client = client,
        .slots = slots,
        .slot = slots_take(slots),
        .on_report = on_report,
        .ctx = ctx,
        .account = {.on_granted = on_granted, .ctx = fetch},
        .call = {.endpoint = order->endpoint,
                 .response = &fetch->response,
                 .failure = &fetch->failure,
                 .on_end = on_call_end,
                 .ctx = fetch},
        .response = {.wants_body = order->plan != NULL, .budget = client->budget, .account = &fetch->account},
        .decoder = {.endpoint = order->endpoint,
                    .origin = {.plan = order->plan,
                               .step = order->step,
                               .endpoint = order->endpoint->name,
                               .index = order->index},
                    .failure = &fetch->failure},
    };
    const struct step *step = step_of(order);
    if (step && step->pages.by != PAGING_NONE) fetch->decoder.pager.spec = &step->pages;
    config_retain(order->config);
    plan_retain(order->plan);
    client->holds++;
    return fetch;
}

/* Paused transfers keep their permits while they wait for the overdraft to end. If its holder is between two pages,
 * it needs one of those permits itself, so no one else may take the last. */
static bool must_give_way(const struct fetch *fetch) {
    const struct account *account = budget_blocker(fetch->client->budget);
    const struct fetch *blocker = account ? account->ctx : NULL;
    return blocker && blocker != fetch && blocker->state == STATE_RESTING && blocker->report.result != FETCH_ANSWERED &&
           strcmp(blocker->order.endpoint->name, fetch->order.endpoint->name) == 0;
}

void fetch_start(struct fetch *fetch) {
    struct response *response = &fetch->response;
    head_clear(&response->head);
    response->received_bytes = 0;
    response->max_bytes = decoder_room_bytes(&fetch->decoder);
    response->other_bytes = decoder_held_bytes(&fetch->decoder);
    fetch->report = (struct fetch_report){0};
    fetch->call.health = HEALTH_UNKNOWN;
    fetch->call.latency_us = 0;
    fetch->state = STATE_CALLING;
    set_starved(fetch, false);

    struct request_source source = {.order = &fetch->order,
                                    .step = step_of(&fetch->order),
                                    .pager = &fetch->decoder.pager,
                                    .secrets = fetch->client->secrets,
                                    .span_id = client_random(fetch->client)};
    if (must_give_way(fetch))
        slot_end_soon(fetch->slot, &fetch->call, CALL_NO_MEMORY);
    else if (!request_build(&fetch->slot->request, &source, &fetch->failure))
        slot_end_soon(fetch->slot, &fetch->call, CALL_FAILED);
    else
        slot_start(fetch->slot, &fetch->call);
}

void fetch_close(struct fetch *fetch) {
    give_back_slot(fetch);
    set_starved(fetch, false);
    if (fetch->state == STATE_WORKING)
        uv_cancel((uv_req_t *)&fetch->work);
    else
        destroy(fetch);
}
