#include "cli/up/private_redis.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/shared/terminal.h"
#include "cli/up/ports.h"
#include "common/base/alloc.h"
#include "common/base/bounds.h"

enum { LOG_TAIL_BYTES = 1000 };

static char *find_server(struct error *err) {
    char *path = program_find("redis-server");
    if (!path) path = program_find("valkey-server");
    if (!path)
        error_set(
            err, ERROR_SYSTEM,
            "cannot find redis-server on PATH: install it (on Debian and Ubuntu, `sudo apt install redis-server`), "
            "or name a running Redis with --redis URL");
    return path;
}

/* The descriptor stays open, and the children inherit it: the lock must last as long as Redis does. */
static bool claim_directory(struct private_redis *redis, const char *directory, struct error *err) {
    bool exists = mkdir(directory, 0700) == 0 || errno == EEXIST;
    redis->directory = exists ? realpath(directory, NULL) : NULL;
    int fd = redis->directory ? open(redis->directory, O_RDONLY | O_DIRECTORY) : -1;
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno == EWOULDBLOCK)
        error_set(err, ERROR_CONFLICT, "another `muster up` is using %s; stop that one, or choose another --data DIR",
                  redis->directory);
    else
        error_set(err, ERROR_INPUT, "cannot keep data in %s: %s; choose another --data DIR", directory,
                  strerror(errno));
    if (fd >= 0) close(fd);
    return false;
}

static bool choose_port(struct private_redis *redis, int wanted, struct error *err) {
    redis->port = port_choose(wanted == PORT_UNSET ? USUAL_REDIS_PORT : wanted);
    if (wanted > 0 && redis->port != wanted)
        return error_set(err, ERROR_CONFLICT,
                         "port %d is not free; choose another --redis-port, or use a Redis that runs there with "
                         "--redis redis://127.0.0.1:%d",
                         wanted, wanted);
    redis->url = text_format("redis://127.0.0.1:%d", redis->port);
    return redis->port || error_set(err, ERROR_SYSTEM, "no port is free on 127.0.0.1");
}

static int open_log(const struct private_redis *redis, int flags) {
    char *path = text_format("%s/redis.log", redis->directory);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return fd;
}

static bool launch(const struct private_redis *redis, const char *server, struct children *children,
                   struct error *err) {
    int log = open_log(redis, O_WRONLY | O_CREAT | O_TRUNC);
    if (log < 0) return error_set(err, ERROR_INPUT, "cannot write in %s: %s", redis->directory, strerror(errno));
    char *port = text_format("%d", redis->port);
    /* clang-format off */
    const char *const argv[] = {
        server, "--bind", "127.0.0.1", "--port", port, "--dir", redis->directory,
        "--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction", NULL,
    };
    /* clang-format on */
    bool started = children_start(children, CHILD_REDIS, &(struct launch){argv, STDIN_FILENO, log, log, SIGTERM}, err);
    free(port);
    close(log);
    return started;
}

bool private_redis_start(struct private_redis *redis, const char *directory, int port, struct children *children,
                         struct error *err) {
    char *server = find_server(err);
    bool started = server && claim_directory(redis, directory, err) && choose_port(redis, port, err) &&
                   launch(redis, server, children, err);
    free(server);
    return started;
}

void private_redis_print_log(const struct private_redis *redis) {
    int log = open_log(redis, O_RDONLY);
    if (log < 0) return;
    char bytes[LOG_TAIL_BYTES];
    off_t start = max_of(lseek(log, 0, SEEK_END) - LOG_TAIL_BYTES, 0);
    struct span rest = {bytes, (size_t)max_of(pread(log, bytes, sizeof bytes, start), 0)}, line;
    close(log);
    terminal_line(stderr, TONE_PLAIN, "The end of %s/redis.log:", redis->directory);
    if (start > 0) span_split(&rest, '\n', &line);
    while (span_split(&rest, '\n', &line)) terminal_line(stderr, TONE_FAINT, "  %.*s", SPAN_ARGS(line));
}

void private_redis_free(struct private_redis *redis) {
    free(redis->directory);
    free(redis->url);
    *redis = (struct private_redis){0};
}
