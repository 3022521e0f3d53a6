/* download.h: a body of any size, read a batch at a time as the client takes it. Loop thread only.
 * A slow client holds one batch and no thread. A failure before the first byte is a problem reply; after it, the
 * connection is aborted, so that part of a body never looks like the whole. */
#pragma once

#include "dispatcher/api/request.h"

struct source {
    const char *media_type;
    /* On a crew thread, with a blocking store. Appends a batch, perhaps empty, and sets `finished` with the last. */
    bool (*read)(void *ctx, struct store *store, struct buffer *out, bool *finished, struct error *err);
    /* Optional. Once `read` has given some bytes. */
    void (*add_headers)(void *ctx, struct api_request *request);
    /* Runs once, whatever happens. */
    void (*close)(void *ctx);
    void *ctx;
};

void download_start(struct api_request *request, struct source source);
