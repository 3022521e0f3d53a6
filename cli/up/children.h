/* children.h: the processes that `muster up` keeps, and the signals that it gets. In the keeper's main thread. */
#pragma once

#include "cli/shared/programs.h"

enum child_role { CHILD_REDIS, CHILD_DISPATCHER, CHILD_WORKER, CHILD_ROLE_COUNT };

struct children {
    pid_t pids[CHILD_ROLE_COUNT]; /* 0 unless it runs. */
    int ready_count;              /* Daemons that handle their signals and have bound their ports. */
    int stop_requests;
    bool wants_reload; /* For the caller to act on and clear. */
    bool has_failed;
    enum child_role first_failed;
    int failed_status; /* From waitpid. */

    int signal_fd, notify_fd; /* Private. */
};

/* Sets NOTIFY_SOCKET, on which the daemons say that they are ready. Close it even after a failure. */
bool children_open(struct children *children, struct error *err);
bool children_start(struct children *children, enum child_role role, const struct launch *launch, struct error *err);
/* Waits for something to happen, for at most `timeout_ms` unless that is -1. False once it is time to stop. */
bool children_watch(struct children *children, int timeout_ms);
/* Lets the daemons drain, then stops Redis. A further signal hurries them, and one more kills them. */
void children_close(struct children *children);
