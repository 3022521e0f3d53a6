/* chores.h: a daemon's share of the work that is too heavy for a script: merging a task's rows into `<id>:result`, and
 * turning one step's rows into the next step's subtasks.
 *
 * Loop thread only. The work itself runs on helper threads, which start when first needed. Each chore is held under a
 * lease, so another daemon takes over if this one dies or stalls. */
#pragma once

#include <uv.h>

#include "common/store/address.h"

struct chores;

/* Borrows `loop` and `address`. */
struct chores *chores_open(uv_loop_t *loop, const struct store_address *address);
/* Says that a chore may be due in that shard: on NOTICE_CHORE, and whenever upkeep sees one. Cheap to repeat. */
void chores_wake(struct chores *chores, int shard);
/* Stops promptly, and hands any half-done chore back to the fleet. Accepts NULL. */
void chores_close(struct chores *chores);
