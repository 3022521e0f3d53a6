/* lifecycle.h: a daemon's life as a process: its loop, its signals and its reports to systemd. Main thread only.
 *
 *     struct lifecycle *life = lifecycle_open((struct lifecycle_events){.on_stop = ..., .ctx = &daemon});
 *     ... open the parts on lifecycle_loop(life) ...
 *     lifecycle_run(life);      returns after lifecycle_finish
 *     ... close the parts, outside any callback ...
 *     return lifecycle_close(life);
 */
#pragma once

#include <uv.h>

struct lifecycle;

/* Any may be NULL. They run from the loop, never inside a call into the lifecycle. */
struct lifecycle_events {
    /* The first SIGTERM or SIGINT: wind down, then call lifecycle_finish. If NULL, the signal finishes at once. */
    void (*on_stop)(void *ctx);
    /* The second: stop waiting, then call lifecycle_finish. If NULL, and on any later signal, it finishes at once. */
    void (*on_hurry)(void *ctx);
    /* SIGHUP. */
    void (*on_reload)(void *ctx);
    void *ctx;
};

/* Also raises the limit on open files as far as allowed. Signals are held for the loop from here on. */
struct lifecycle *lifecycle_open(struct lifecycle_events events);
uv_loop_t *lifecycle_loop(struct lifecycle *life);

/* Reports READY, which does not wait for Redis, and runs the loop, feeding the watchdog, until lifecycle_finish. */
void lifecycle_run(struct lifecycle *life);
/* Makes lifecycle_run return once this turn of the loop ends. The first status that is not 0 is the one kept. */
void lifecycle_finish(struct lifecycle *life, int exit_status);
/* Lets the closed handles and the helper threads' work finish, frees the lifecycle and returns the exit status.
 * A handle left open is a bug: it is logged, and the status is not 0. */
int lifecycle_close(struct lifecycle *life);

/* The line that `systemctl status` shows. */
__attribute__((format(printf, 1, 2))) void lifecycle_status(const char *format, ...);
