#include "worker/http/slot.h"

#include <errno.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/timer.h"
#include "worker/http/diagnosis.h"

/* Servers give up on a client that does not read, and the request holds a permit that others could use. */
enum { LONGEST_PAUSE_MS = 60 * 1000 };

static size_t on_header(char *line, size_t size, size_t count, void *ctx) {
    struct slot *slot = ctx;
    head_read_line(&slot->call->response->head, (struct span){line, size * count});
    return size * count;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *ctx) {
    struct slot *slot = ctx;
    slot->intake = response_take(slot->call->response, (struct span){bytes, size * count});
    if (slot->intake == INTAKE_TAKEN) return size * count;
    if (slot->intake != INTAKE_WAIT) return CURL_WRITEFUNC_ERROR;
    slot->paused_at_us = clock_monotonic_us();
    timer_set(slot->timer, LONGEST_PAUSE_MS);
    return CURL_WRITEFUNC_PAUSE;
}

static curl_socket_t on_socket_needed(void *ctx, curlsocktype purpose, struct curl_sockaddr *address) {
    (void)purpose;
    struct slot *slot = ctx;
    int fd = sockets_create(slot->client->sockets, address);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS)) slot->was_refused_descriptor = true;
    return fd < 0 ? CURL_SOCKET_BAD : fd;
}

/* A name lookup takes descriptors of its own. */
static int on_lookup_needed(void *resolver, void *reserved, void *ctx) {
    (void)resolver, (void)reserved;
    struct slot *slot = ctx;
    if (sockets_can_open(slot->client->sockets)) return 0;
    slot->was_refused_descriptor = true;
    return 1;
}

void slot_abort(struct slot *slot) {
    if (slot->lane) lane_remove(slot->lane, slot->handle.easy);
    slot->lane = NULL;
    slot->call = NULL;
    timer_stop(slot->timer);
}

static void end_call(struct slot *slot, enum call_end end) {
    struct call *call = slot->call;
    call->end = end;
    if (slot->lane) call->latency_us = clock_monotonic_us() - slot->started_us - slot->paused_for_us;
    slot_abort(slot);
    call->on_end(call->ctx);
}

/* Once the status has said all that matters, it is no fault if the body does not arrive. */
static bool is_decided(const struct response *response) {
    return response->head.status >= 200 && (!response->wants_body || !head_is_success(&response->head));
}

/* A lookup or a certificate file that could not be opened looks just like a wrong name or path. */
static bool lacked_descriptor(const struct slot *slot, CURLcode code) {
    if (slot->was_refused_descriptor) return true;
    bool opens_files = code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
                       code == CURLE_SSL_CACERT_BADFILE || code == CURLE_SSL_CERTPROBLEM;
    return opens_files &&
           (slot->client->last_shortage_us >= slot->started_us || !sockets_can_open(slot->client->sockets));
}

static enum call_end judge(struct slot *slot, CURLcode code) {
    struct call *call = slot->call;
    if (slot->intake == INTAKE_TOO_LARGE) return CALL_TOO_LARGE;
    if (slot->intake == INTAKE_NO_ROOM || slot->intake == INTAKE_WAIT) return CALL_NO_MEMORY;
    if (code == CURLE_OK || is_decided(call->response)) return CALL_RESPONDED;
    if (lacked_descriptor(slot, code)) return CALL_NO_DESCRIPTOR;
    if (slot->paused_for_us) return CALL_NO_MEMORY; /* The endpoint may have tired of waiting for us. */
    call->health = diagnose_transfer(call->endpoint, slot->handle.easy, code, slot->detail, call->failure);
    return CALL_FAILED;
}

void slot_on_transfer_done(void *slot, CURLcode code) { end_call(slot, judge(slot, code)); }

static void on_due(void *ctx) {
    struct slot *slot = ctx;
    struct call *call = slot->call;
    if (!slot->lane) {
        end_call(slot, call->end);
    } else if (slot->intake == INTAKE_WAIT) {
        end_call(slot, CALL_NO_MEMORY);
    } else if (is_decided(call->response)) {
        end_call(slot, CALL_RESPONDED);
    } else {
        call->health =
            diagnose_timeout(call->endpoint, slot->handle.easy, call->response->received_bytes, call->failure);
        end_call(slot, CALL_FAILED);
    }
}

struct slot *slot_open(struct http_client *client, struct lanes *lanes) {
    struct slot *slot = NEW(struct slot);
    slot->client = client;
    slot->lanes = lanes;
    slot->timer = timer_open(client->loop, on_due, slot);
    handle_open(&slot->handle);
    CURL *easy = slot->handle.easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, slot);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, slot->detail);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, slot);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, slot);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_lookup_needed);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, slot);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_socket_needed);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, slot);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, sockets_destroy);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA,
                     client->sockets); /* A connection outlives the slot that opened it. */
    return slot;
}

void slot_close(struct slot *slot) {
    handle_close(&slot->handle);
    request_free(&slot->request);
    timer_close(slot->timer);
    free(slot);
}

void slot_end_soon(struct slot *slot, struct call *call, enum call_end end) {
    call->end = end;
    slot->call = call;
    timer_set(slot->timer, 0);
}

void slot_start(struct slot *slot, struct call *call) {
    struct handle_wishes wishes = {.system_ca = slot->client->system_ca,
                                   .avoid_multiplexing = call->response->may_wait,
                                   .drop_idle_connections = client_is_short(slot->client)};
    if (!handle_prepare(&slot->handle, call->endpoint, &slot->request, wishes)) {
        failure_set(call->failure, FAILURE_BAD_REQUEST, "the URL, once its placeholders are filled, is too long");
        slot_end_soon(slot, call, CALL_FAILED);
        return;
    }
    slot->lane = (call->lacked_descriptor ? lanes_pick_next : lanes_pick)(slot->lanes, call->endpoint);
    if (!slot->lane) {
        slot_end_soon(slot, call, CALL_NO_DESCRIPTOR);
        return;
    }
    slot->call = call;
    slot->intake = INTAKE_TAKEN;
    slot->was_refused_descriptor = false;
    slot->started_us = clock_monotonic_us();
    slot->paused_for_us = 0;
    timer_set(slot->timer, call->endpoint->timeout_ms);
    lane_add(slot->lane, slot->handle.easy);
}

void slot_resume(struct slot *slot) {
    int64_t now_us = clock_monotonic_us();
    slot->paused_for_us += now_us - slot->paused_at_us;
    timer_set(slot->timer, slot->call->endpoint->timeout_ms - (now_us - slot->started_us - slot->paused_for_us) / 1000);
    slot->intake = INTAKE_TAKEN;
    CURLcode code = curl_easy_pause(slot->handle.easy, CURLPAUSE_CONT);
    if (code != CURLE_OK) slot_on_transfer_done(slot, code);
}
