/* shift.h: one daemon's turn at one chore, from taking it to finishing it or handing it back. On a crew thread. */
#pragma once

#include <stdatomic.h>

#include "common/store/chore.h"

struct shift {
    struct chore *chore;
    struct store *store;
    const atomic_bool *stopping; /* Set by another thread. */
};

/* Does the chore, or else leaves it and logs why. */
void shift_work(const struct shift *shift);
/* For the work to call between its bounded steps. It keeps the lease, and fails once the work should stop. */
bool shift_go_on(const struct shift *shift, struct error *err);
