#include "common/redis/node.h"

#include <ctype.h>
#include <stdio.h>

static bool is_host(struct span host) {
    for (size_t i = 0; i < host.length; i++)
        if (!isalnum((unsigned char)host.data[i]) && (!host.data[i] || !strchr("-._:%", host.data[i]))) return false;
    return host.length > 0 && host.length <= MAX_HOST_BYTES;
}

bool node_set(struct redis_node *node, struct span host, int64_t port) {
    if (!is_host(host) || port < 1 || port > MAX_PORT) return false;
    *node = (struct redis_node){.port = (int)port};
    memcpy(node->host, host.data, host.length);
    return true;
}

bool node_equal(const struct redis_node *a, const struct redis_node *b) {
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

struct node_name node_name(const struct redis_node *node) {
    struct node_name name;
    if (node->port == 0)
        snprintf(name.text, sizeof name.text, "%s", node->host);
    else if (strchr(node->host, ':'))
        snprintf(name.text, sizeof name.text, "[%s]:%d", node->host, node->port);
    else
        snprintf(name.text, sizeof name.text, "%s:%d", node->host, node->port);
    return name;
}
