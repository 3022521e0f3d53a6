/* trouble.h: logs a failure that repeats only once, and its end once. `{0}` is no trouble. */
#pragma once

#include "common/base/error.h"

struct trouble {
    enum error_kind kind;
};

/* `what` completes "cannot ...". An unreachable Redis is left to the daemon's report of outages. */
void trouble_note(struct trouble *trouble, const char *what, const struct error *failure);
/* The same thing has succeeded. */
void trouble_clear(struct trouble *trouble, const char *what);
