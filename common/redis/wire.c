#include "common/redis/wire.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/redis/dial.h"

/* hiredis shifts its whole buffer as it parses, so small reads are faster. No TLS record is larger, so OpenSSL keeps
 * back nothing that the socket would not announce. */
enum { CHUNK_BYTES = 16 * 1024, READS_PER_TURN = 64 };

enum stage { STAGE_DIALLING, STAGE_HANDSHAKE, STAGE_OPEN };

struct wire {
    struct redis_client client;
    struct redis_node node;
    struct wire_events events;
    enum stage stage;
    bool in_event, closed;

    struct dial *dial;
    int fd;
    uv_poll_t *watch;
    bool blocked;               /* Waiting for room to write. */
    struct error write_failure; /* Held back until all has been read: the peer's last words say more. */

    SSL *tls;
    struct buffer record; /* Taken from the caller, and not yet accepted by OpenSSL. */
};

static void on_ready(uv_poll_t *watch, int status, int events);

static void set_blocked(struct wire *wire, bool blocked) {
    if (blocked != wire->blocked) uv_poll_start(wire->watch, UV_READABLE | (blocked ? UV_WRITABLE : 0), on_ready);
    wire->blocked = blocked;
}

static bool send_record(struct wire *wire) {
    if (wire->record.length && tls_write(wire->tls, buffer_span(&wire->record), &wire->write_failure) != IO_DONE)
        return false;
    buffer_truncate(&wire->record, 0);
    return true;
}

static size_t write_records(struct wire *wire, const struct iovec *pieces, size_t count) {
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        for (struct span rest = {pieces[i].iov_base, pieces[i].iov_len}; rest.length;) {
            struct span part = span_head(rest, CHUNK_BYTES - wire->record.length);
            buffer_append(&wire->record, part);
            rest = span_skip(rest, part.length);
            taken += part.length;
            if (wire->record.length == CHUNK_BYTES && !send_record(wire)) return taken;
        }
    }
    send_record(wire);
    return taken;
}

static size_t write_plain(struct wire *wire, struct iovec *pieces, size_t count) {
    ssize_t sent = sendmsg(wire->fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = count}, MSG_NOSIGNAL);
    if (sent >= 0) return (size_t)sent;
    if (errno != EAGAIN && errno != EINTR) error_set(&wire->write_failure, ERROR_UNREACHABLE, "%s", strerror(errno));
    return 0;
}

size_t wire_write(struct wire *wire, struct iovec *pieces, size_t count) {
    if (wire->stage != STAGE_OPEN || wire->blocked) return 0;
    size_t offered = 0;
    for (size_t i = 0; i < count; i++) offered += pieces[i].iov_len;
    size_t taken = wire->tls ? write_records(wire, pieces, count) : write_plain(wire, pieces, count);
    set_blocked(wire, taken < offered || wire->record.length > 0);
    return taken;
}

static enum io_outcome read_plain(int fd, char *into, size_t size, size_t *got, struct error *err) {
    ssize_t count = recv(fd, into, size, 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return IO_WANTS_READ;
    *got = (size_t)count;
    if (count > 0) return IO_DONE;
    error_set(err, ERROR_UNREACHABLE, "%s", count == 0 ? "the connection was closed" : strerror(errno));
    return IO_BROKEN;
}

static bool read_available(struct wire *wire, struct error *err) {
    char chunk[CHUNK_BYTES];
    for (int reads = 0; reads < READS_PER_TURN && !wire->closed; reads++) {
        size_t got = 0;
        enum io_outcome outcome = wire->tls ? tls_read(wire->tls, chunk, sizeof chunk, &got, err)
                                            : read_plain(wire->fd, chunk, sizeof chunk, &got, err);
        if (outcome != IO_DONE) return outcome != IO_BROKEN;
        wire->events.on_data(wire->events.ctx, (struct span){chunk, got});
        if (got < sizeof chunk) break;
    }
    return true;
}

static bool transfer(struct wire *wire, int status, int events, struct error *err) {
    bool failing = status < 0 || wire->write_failure.kind != ERROR_NONE;
    if ((failing || events & UV_READABLE) && !read_available(wire, err)) return false;
    if (wire->closed) return true;
    if (failing)
        return error_set(err, ERROR_UNREACHABLE, "%s",
                         status < 0 ? "the connection was reset" : wire->write_failure.message);
    if (events & UV_WRITABLE && send_record(wire)) {
        set_blocked(wire, false);
        wire->events.on_writable(wire->events.ctx);
    }
    return true;
}

static const char *typed_host(const struct wire *wire) { return wire->client.server->url.nodes[0].host; }

static bool shake_hands(struct wire *wire, struct error *err) {
    enum io_outcome outcome = tls_handshake(wire->tls, wire->node.host, typed_host(wire), err);
    if (outcome == IO_DONE) wire->stage = STAGE_OPEN;
    set_blocked(wire, outcome != IO_WANTS_READ);
    return outcome != IO_BROKEN;
}

static void on_ready(uv_poll_t *watch, int status, int events) {
    struct wire *wire = watch->data;
    struct error cause;
    wire->in_event = true;
    bool sound = wire->stage == STAGE_HANDSHAKE ? shake_hands(wire, &cause) : transfer(wire, status, events, &cause);
    if (!sound) wire->events.on_broken(wire->events.ctx, &cause);
    wire->in_event = false;
    if (wire->closed) free(wire);
}

static void on_dialled(void *ctx, int fd, const struct error *failure) {
    struct wire *wire = ctx;
    struct error cause;
    wire->dial = NULL;
    wire->fd = fd;
    if (!failure && !(wire->watch = socket_watch_open(wire->client.loop, fd, wire))) {
        error_set(&cause, ERROR_UNREACHABLE, "cannot watch the socket: %s", strerror(errno));
        failure = &cause;
    }
    if (failure) {
        wire->events.on_broken(wire->events.ctx, failure);
        return;
    }
    SSL_CTX *context = wire->client.server->tls;
    if (context) wire->tls = tls_open(context, fd, wire->node.host, typed_host(wire));
    wire->stage = context ? STAGE_HANDSHAKE : STAGE_OPEN;
    set_blocked(wire, true);
}

struct wire *wire_open(const struct redis_client *client, const struct redis_node *node, struct wire_events events) {
    struct wire *wire = NEW(struct wire);
    *wire = (struct wire){.client = *client, .node = *node, .events = events, .fd = -1};
    wire->dial = dial_start(client, node, on_dialled, wire);
    return wire;
}

void wire_close(struct wire *wire) {
    dial_cancel(wire->dial);
    socket_watch_close(wire->watch);
    tls_close(wire->tls);
    if (wire->fd >= 0) close(wire->fd);
    buffer_free(&wire->record);
    wire->closed = true;
    if (!wire->in_event) free(wire);
}

const char *wire_awaits(const struct wire *wire) {
    if (wire->stage == STAGE_DIALLING) return "connection";
    return wire->stage == STAGE_HANDSHAKE ? "TLS handshake" : "reply";
}
