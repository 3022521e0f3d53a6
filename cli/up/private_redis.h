/* private_redis.h: a redis-server on loopback that belongs to one `muster up`, and keeps its data between runs. */
#pragma once

#include "cli/up/children.h"

enum { USUAL_REDIS_PORT = 6379, PORT_UNSET = -1 };

/* `{0}` was never started. */
struct private_redis {
    char *directory; /* Absolute. */
    char *url;
    int port;
};

/* Creates `directory` if need be, and locks it until this process and its children have gone. A `port` of 0 is any free
 * one, and PORT_UNSET is the usual one if that is free. It does not wait for Redis. Free it even after a failure. */
bool private_redis_start(struct private_redis *redis, const char *directory, int port, struct children *children,
                         struct error *err);
/* The end of this run's log, on stderr. */
void private_redis_print_log(const struct private_redis *redis);
void private_redis_free(struct private_redis *redis);
