/* share.h: how much of a pool one endpoint may take. Pure. */
#pragma once

#include <stdbool.h>

/* How many more slots an endpoint that holds `held` may take, of the `free` ones in its pool.
 *
 * In a shared pool it must leave a quarter as many free as it then holds, so the more it has, the more it leaves, and
 * the last slot goes only to an endpoint that has none. A hanging endpoint therefore stops at 80% of the pool, while
 * twenty busy ones together fill 99% of it. */
int share_room(int free, int held, bool is_shared);
