#include "common/redis/server.h"

#include "common/base/alloc.h"

static bool prepare_tls(struct redis_server *server, struct tls_files files, struct error *err) {
    if (server->url.tls) return (server->tls = tls_context_open(files, err)) != NULL;
    if (!files.ca && !files.certificate && !files.key) return true;
    return error_set(err, ERROR_INPUT, "certificate files are given, but the Redis URL does not start with rediss://");
}

struct redis_server *redis_server_open(const char *url, struct span password, struct tls_files tls, struct error *err) {
    struct redis_server *server = NEW(struct redis_server);
    if (!redis_url_parse(span_of(url), &server->url, err) || !prepare_tls(server, tls, err)) {
        redis_url_free(&server->url);
        free(server);
        return NULL;
    }
    if (password.data) redis_url_set_password(&server->url, password);
    struct buffer name = {0};
    redis_url_print(&server->url, &name);
    server->name = name.data;
    server->directory = directory_open(server->url.nodes, server->url.node_count);
    return server;
}

void redis_server_close(const struct redis_server *server) {
    struct redis_server *owned = (struct redis_server *)server;
    if (!owned) return;
    directory_close(owned->directory);
    tls_context_close(owned->tls);
    redis_url_free(&owned->url);
    free(owned->name);
    free(owned);
}
