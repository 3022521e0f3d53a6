/* slot.h: makes one request at a time on a reusable handle, and times it. Loop thread only. */
#pragma once

#include "worker/http/client.h"
#include "worker/http/handle.h"
#include "worker/http/lanes.h"
#include "worker/http/response.h"

enum call_end {
    CALL_RESPONDED, /* With any status. */
    CALL_TOO_LARGE,
    CALL_FAILED, /* See `failure`. */
    CALL_NO_DESCRIPTOR,
    CALL_NO_MEMORY,
};

/* One request's use of a slot. The caller owns it, and fills the first part. */
struct call {
    const struct endpoint *endpoint;
    struct response *response;
    struct failure *failure;
    bool lacked_descriptor; /* Last time. */
    void (*on_end)(void *ctx);
    void *ctx;

    enum call_end end;
    enum health health; /* For CALL_FAILED. */
    int64_t latency_us; /* Without the time spent waiting for the budget. */
};

struct slot {
    struct request request;   /* The caller builds it before slot_start. */
    struct slot *prev, *next; /* The pool's, as is `idle_since_ms`. */
    uint64_t idle_since_ms;

    struct http_client *client;
    struct lanes *lanes;
    struct handle handle;
    struct timer *timer;
    struct call *call;
    struct lane *lane; /* NULL unless libcurl has the request. */
    enum intake intake;
    bool was_refused_descriptor;
    int64_t started_us, paused_at_us, paused_for_us;
    char detail[CURL_ERROR_SIZE];
};

struct slot *slot_open(struct http_client *client, struct lanes *lanes);
void slot_close(struct slot *slot);
/* The lane_done_fn for a slot's lanes. */
void slot_on_transfer_done(void *slot, CURLcode code);

/* `on_end` runs once, and never inside this call. */
void slot_start(struct slot *slot, struct call *call);
/* The same for a call that cannot be made. */
void slot_end_soon(struct slot *slot, struct call *call, enum call_end end);
/* The budget has granted what the response was waiting for. */
void slot_resume(struct slot *slot);
/* `on_end` will not run. Harmless when there is no call. */
void slot_abort(struct slot *slot);
