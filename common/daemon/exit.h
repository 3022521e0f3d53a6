/* exit.h: the exit statuses of all three programs. */
#pragma once

#include "common/base/error.h"

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,   /* The task ended in `error`, there is no such task, or anything else went wrong. */
    EXIT_USAGE = 2,    /* Bad usage, refused input, or a Redis that these flags or this version do not fit. */
    EXIT_NO_REDIS = 3, /* Redis is unreachable, full or not trusted. */
};

int exit_status_of(const struct error *err);
/* Logs the error and returns its status, so that main can end in `return exit_report(&err)`. */
int exit_report(const struct error *err);
