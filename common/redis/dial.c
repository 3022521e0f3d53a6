#include "common/redis/dial.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/timer.h"

enum { ADDRESS_PATIENCE_MS = 1500, KEEPALIVE_S = 60 };

struct dial {
    struct redis_client client;
    struct redis_node node;
    dial_done_fn *done;
    void *ctx;

    struct timer *timer;
    uv_getaddrinfo_t *lookup; /* While it runs. It outlives a cancelled dial. */
    struct addrinfo *addresses, *untried;
    int fd;
    uv_poll_t *watch;
    int last_errno;
};

static void free_handle(uv_handle_t *handle) { free(handle); }

uv_poll_t *socket_watch_open(uv_loop_t *loop, int fd, void *data) {
    uv_poll_t *watch = NEW(uv_poll_t);
    int status = uv_poll_init(loop, watch, fd);
    watch->data = data;
    if (status == 0) return watch;
    free(watch);
    errno = -status;
    return NULL;
}

void socket_watch_close(uv_poll_t *watch) {
    if (watch) uv_close((uv_handle_t *)watch, free_handle);
}

static void drop_socket(struct dial *dial) {
    socket_watch_close(dial->watch);
    if (dial->fd >= 0) close(dial->fd);
    dial->watch = NULL;
    dial->fd = -1;
}

void dial_cancel(struct dial *dial) {
    if (!dial) return;
    if (dial->lookup) {
        dial->lookup->data = NULL;
        uv_cancel((uv_req_t *)dial->lookup);
    }
    drop_socket(dial);
    timer_close(dial->timer);
    uv_freeaddrinfo(dial->addresses);
    free(dial);
}

static void finish(struct dial *dial, const struct error *failure) {
    dial_done_fn *done = dial->done;
    void *ctx = dial->ctx;
    int fd = dial->fd;
    dial->fd = -1;
    dial_cancel(dial);
    done(ctx, fd, failure);
}

static void give_up(struct dial *dial, const char *action, const char *reason) {
    struct error failure;
    error_set(&failure, ERROR_UNREACHABLE, "cannot %s: %s", action, reason);
    finish(dial, &failure);
}

static void tune(int fd) {
    int on = 1, idle_s = KEEPALIVE_S;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* A helper thread's connection sends nothing while idle, and firewalls forget such ones. */
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_s, sizeof idle_s);
}

static void try_next_address(struct dial *dial);

/* Dialling a local port that nobody listens on can, rarely, connect the socket to itself and so occupy that port. */
static bool is_connected_to_itself(int fd) {
    struct sockaddr_storage near = {0}, far = {0};
    socklen_t near_length = sizeof near, far_length = sizeof far;
    return getsockname(fd, (struct sockaddr *)&near, &near_length) == 0 &&
           getpeername(fd, (struct sockaddr *)&far, &far_length) == 0 && memcmp(&near, &far, far_length) == 0;
}

static void on_connect_ended(uv_poll_t *watch, int status, int events) {
    (void)status, (void)events;
    struct dial *dial = watch->data;
    socklen_t size = sizeof dial->last_errno;
    if (getsockopt(dial->fd, SOL_SOCKET, SO_ERROR, &dial->last_errno, &size) != 0) dial->last_errno = errno;
    if (dial->last_errno == 0 && is_connected_to_itself(dial->fd)) dial->last_errno = ECONNREFUSED;
    if (dial->last_errno == 0)
        finish(dial, NULL);
    else
        try_next_address(dial);
}

static bool start_connect(struct dial *dial, const struct sockaddr *address, socklen_t length) {
    dial->fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dial->fd >= 0 && (connect(dial->fd, address, length) == 0 || errno == EINPROGRESS))
        dial->watch = socket_watch_open(dial->client.loop, dial->fd, dial);
    if (!dial->watch) {
        dial->last_errno = errno;
        drop_socket(dial);
        return false;
    }
    if (address->sa_family != AF_UNIX) tune(dial->fd);
    uv_poll_start(dial->watch, UV_WRITABLE, on_connect_ended);
    return true;
}

static void try_next_address(struct dial *dial) {
    drop_socket(dial);
    timer_stop(dial->timer);
    while (dial->untried) {
        const struct addrinfo *address = dial->untried;
        dial->untried = address->ai_next;
        if (!start_connect(dial, address->ai_addr, address->ai_addrlen)) continue;
        if (dial->untried) timer_set(dial->timer, ADDRESS_PATIENCE_MS);
        return;
    }
    give_up(dial, "connect", strerror(dial->last_errno));
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *addresses) {
    struct dial *dial = lookup->data;
    free(lookup);
    if (!dial) {
        uv_freeaddrinfo(addresses);
        return;
    }
    dial->lookup = NULL;
    dial->addresses = dial->untried = addresses;
    if (status == 0)
        try_next_address(dial);
    else
        give_up(dial, "look up the host", uv_strerror(status));
}

/* An IP address needs no thread. A blocking client may itself be on libuv's pool, and so must not wait for it. */
static void look_up(struct dial *dial) {
    char port[sizeof "-2147483648"];
    snprintf(port, sizeof port, "%d", dial->node.port);
    struct in6_addr parsed;
    bool at_once = dial->client.blocking || uv_inet_pton(AF_INET, dial->node.host, &parsed) == 0 ||
                   uv_inet_pton(AF_INET6, dial->node.host, &parsed) == 0;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    uv_getaddrinfo_t *lookup = dial->lookup = NEW(uv_getaddrinfo_t);
    lookup->data = dial;
    int status =
        uv_getaddrinfo(dial->client.loop, lookup, at_once ? NULL : on_looked_up, dial->node.host, port, &hints);
    if (at_once || status != 0) on_looked_up(lookup, status, lookup->addrinfo);
}

static void connect_to_path(struct dial *dial) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, dial->node.host, strnlen(dial->node.host, sizeof address.sun_path - 1));
    if (!start_connect(dial, (struct sockaddr *)&address, sizeof address))
        give_up(dial, "connect", strerror(dial->last_errno));
}

static void on_timer(void *ctx) {
    struct dial *dial = ctx;
    if (dial->addresses)
        try_next_address(dial);
    else if (dial->node.port == 0)
        connect_to_path(dial);
    else
        look_up(dial);
}

struct dial *dial_start(const struct redis_client *client, const struct redis_node *node, dial_done_fn *done,
                        void *ctx) {
    struct dial *dial = NEW(struct dial);
    *dial = (struct dial){.client = *client, .node = *node, .done = done, .ctx = ctx, .fd = -1};
    dial->timer = timer_open(client->loop, on_timer, dial);
    timer_set(dial->timer, 0);
    return dial;
}
