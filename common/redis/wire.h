/* wire.h: a byte stream to one node, over TCP, a Unix socket or TLS. It queues nothing: the caller's bytes go straight
 * to the kernel, or to one TLS record. Loop thread only. No event runs inside a call into the wire. */
#pragma once

#include <sys/uio.h>

#include "common/redis/server.h"

struct wire;

struct wire_events {
    void (*on_data)(void *ctx, struct span bytes);
    /* Once connected, and when there is room again after a short write. */
    void (*on_writable)(void *ctx);
    /* The callee must close the wire. */
    void (*on_broken)(void *ctx, const struct error *cause);
    void *ctx;
};

struct wire *wire_open(const struct redis_client *client, const struct redis_node *node, struct wire_events events);
/* No event follows. Safe inside one. */
void wire_close(struct wire *wire);

/* Returns how many bytes it took. A failure takes none, and is reported through `on_broken`. */
size_t wire_write(struct wire *wire, struct iovec *pieces, size_t count);
/* What the wire is waiting for, to complete "no ... within 5 s". */
const char *wire_awaits(const struct wire *wire);
