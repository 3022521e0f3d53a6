/* response.h: collects a response's body within `max_answer` and the worker's budget. Loop thread only. */
#pragma once

#include "worker/http/budget.h"
#include "worker/http/head.h"

struct response {
    struct head head;
    struct buffer body; /* Still compressed. Of an error's body, only the start. */
    size_t received_bytes;

    size_t max_bytes;
    bool wants_body; /* False for a listener's, which is ignored. */
    bool may_wait;   /* Even if it comes over HTTP/2. */
    struct budget *budget;
    struct account *account;
    size_t other_bytes; /* What the account holds besides this body. */
};

enum intake {
    INTAKE_TAKEN,
    INTAKE_ENOUGH, /* The rest is of no use, and too long to read just to keep the connection. */
    INTAKE_TOO_LARGE,
    INTAKE_WAIT,    /* Offer the same bytes again once the account is granted. */
    INTAKE_NO_ROOM, /* It must wait but cannot: libcurl goes on buffering a paused HTTP/2 stream. */
};

enum intake response_take(struct response *response, struct span bytes);
