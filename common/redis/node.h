/* node.h: the address of one Redis process. A plain value. */
#pragma once

#include "common/base/span.h"

enum { MAX_HOST_BYTES = 255, MAX_PORT = 65535 };

struct redis_node {
    char host[MAX_HOST_BYTES + 1]; /* A name, an IP address without brackets, or the path of a Unix socket. */
    int port;                      /* 0 for a Unix socket. */
};

struct node_name {
    char text[MAX_HOST_BYTES + sizeof "[]:-2147483648"];
};

/* False if the host or the port cannot be one. */
bool node_set(struct redis_node *node, struct span host, int64_t port);
bool node_equal(const struct redis_node *a, const struct redis_node *b);
/* "host:6379", "[::1]:6379" or the socket's path. */
struct node_name node_name(const struct redis_node *node);
