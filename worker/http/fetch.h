/* fetch.h: gets one subtask's answer over HTTP, one request at a time. Loop thread only.
 * The owner decides when each request may start and whether a failed one is tried again; a fetch never does. */
#pragma once

#include <uv.h>

#include "common/model/config.h"
#include "common/model/failure.h"
#include "common/model/plan.h"
#include "worker/http/health.h"

/* A worker's connections, secrets and budget of buffered answer bytes. */
struct http_client;
struct http_client *http_client_open(uv_loop_t *loop, size_t max_buffered_bytes);
/* False while the byte budget or the file descriptors are spent: claim nothing new until a fetch has closed. */
bool http_client_has_room(const struct http_client *client);
/* Every fetch and every set of slots must be closed first. */
void http_client_close(struct http_client *client);

/* One pool's libcurl handles and their connections. It grows with the open fetches; the owner enforces `max`. */
struct slots;
struct slots *slots_open(struct http_client *client);
/* `core` slots stay warm. Others go once idle for `keep_alive_ms`. */
void slots_configure(struct slots *slots, int core, int64_t keep_alive_ms);
int slots_size(const struct slots *slots);
void slots_close(struct slots *slots);

/* The fetch retains `config` and `plan`, and borrows the rest until it is closed. */
struct fetch_order {
    struct config *config;
    const struct endpoint *endpoint; /* Within `config`. */
    struct plan *plan;               /* NULL for a listener's delivery, whose body is `query`. */
    int step;
    struct span task_id;
    int round;
    uint32_t index;
    struct span query;
    struct span item;            /* SPAN_NONE without items. */
    struct span idempotency_key; /* Of the first page; later pages add to it. */
    struct span traceparent;     /* Valid, or empty. */
};

enum fetch_result {
    FETCH_ANSWERED,
    FETCH_MORE,    /* A page came in, and fetch_start asks for the next. */
    FETCH_FAILED,  /* fetch_start tries the same page again. */
    FETCH_STARVED, /* This worker lacked descriptors or memory, which is no fault of the subtask. Start it again later.
                    */
};

/* Valid until the fetch is started again or closed. Its bytes count against the budget until then. */
struct fetch_report {
    enum fetch_result result;
    enum health health;
    int64_t latency_us;
    int pages; /* Received so far. */

    struct span answer; /* FETCH_ANSWERED: UTF-8 JSON. For a paged type, an array of the pages. */
    uint32_t row_count;
    struct span run; /* The rows in sorted order, when the task sorts and the answer is large. Else empty. */

    const struct failure *failure; /* FETCH_FAILED. */
    bool retryable;                /* By the endpoint's `retry_on`. */
    int64_t retry_after_ms;        /* From a usable Retry-After, else 0. */
};

struct fetch;
typedef void fetch_fn(void *ctx, const struct fetch_report *report);

struct fetch *fetch_open(struct slots *slots, const struct fetch_order *order, fetch_fn *on_report, void *ctx);
/* Makes one request. `on_report` runs once, and never inside this call. */
void fetch_start(struct fetch *fetch);
/* At any time, even inside `on_report`. Aborts a request in flight; no report follows. */
void fetch_close(struct fetch *fetch);
