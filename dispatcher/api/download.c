#include "dispatcher/api/download.h"

#include "common/base/alloc.h"
#include "common/base/log.h"
#include "dispatcher/api/errand.h"

/* Each holds a reader's memory. Bodies of one batch do not count. */
enum { MAX_DOWNLOADS = 128 };

struct download {
    struct api_request *request;
    struct source source;
    struct buffer batch;
    size_t sent; /* Of the batch. */
    bool is_last_batch, is_counted, has_failed;
};

static void on_batch(void *ctx, const struct problem *problem);

static bool read_batch(void *ctx, struct store *store, struct error *err) {
    struct download *download = ctx;
    return download->source.read(download->source.ctx, store, &download->batch, &download->is_last_batch, err);
}

static void fetch_batch(struct download *download) {
    buffer_truncate(&download->batch, 0);
    download->sent = 0;
    errand_run(download->request->service, CREW_DOWNLOADS, read_batch, on_batch, download);
}

static ssize_t give_bytes(void *ctx, uint64_t position, char *to, size_t room) {
    (void)position;
    struct download *download = ctx;
    if (download->has_failed) return MHD_CONTENT_READER_END_WITH_ERROR;
    struct span bytes = span_head(span_skip(buffer_span(&download->batch), download->sent), room);
    if (bytes.length > 0) {
        memcpy(to, bytes.data, bytes.length);
        download->sent += bytes.length;
        return (ssize_t)bytes.length;
    }
    if (download->is_last_batch) {
        download->request->client->is_in_mid_body = false;
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    if (download->request->service->is_stopping) return MHD_CONTENT_READER_END_WITH_ERROR;
    client_pause(download->request->client);
    fetch_batch(download);
    return 0;
}

static bool take_place(struct download *download) {
    struct service *service = download->request->service;
    if (service->is_stopping) return request_reply_problem(download->request, &PROBLEM_STOPPING);
    if (download->is_counted) return true;
    if (service->download_count == MAX_DOWNLOADS)
        return request_refuse(download->request, 503, "busy", "too many large downloads are under way: try again");
    service->download_count++;
    download->is_counted = true;
    return true;
}

static void begin_reply(struct download *download) {
    struct api_request *request = download->request;
    const struct source *source = &download->source;
    if (download->is_last_batch) {
        request_reply(request, 200, source->media_type, &download->batch);
    } else {
        request_reply_stream(request, source->media_type, give_bytes, download);
        request->client->is_in_mid_body = !request_is_head(request);
    }
    if (source->add_headers) source->add_headers(source->ctx, request);
}

static void on_batch(void *ctx, const struct problem *problem) {
    struct download *download = ctx;
    struct api_request *request = download->request;
    if (request->client->is_in_mid_body) {
        struct log_subject subject = {.task = buffer_text(&request->subject)};
        if (problem) log_about(LOG_LEVEL_WARNING, subject, "a download was cut short: %s", problem->detail);
        download->has_failed = problem != NULL;
        client_resume(request->client);
    } else if (problem) {
        request_reply_problem(request, problem);
    } else if (download->is_last_batch) {
        begin_reply(download);
    } else if (take_place(download)) {
        if (download->batch.length > 0)
            begin_reply(download);
        else
            fetch_batch(download);
    }
}

static void on_end(void *ctx) {
    struct download *download = ctx;
    download->request->service->download_count -= download->is_counted;
    download->source.close(download->source.ctx);
    buffer_free(&download->batch);
    free(download);
}

void download_start(struct api_request *request, struct source source) {
    struct download *download = NEW(struct download);
    *download = (struct download){.request = request, .source = source};
    request->on_end = on_end;
    request->end_ctx = download;
    fetch_batch(download);
}
