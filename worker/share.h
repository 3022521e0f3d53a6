/* share.h: how much of a pool one endpoint may take. Pure. */
#pragma once

struct share {
    int max, free;           /* The pool's slots. */
    int held;                /* By this endpoint. */
    int others, others_idle; /* The pool's other endpoints, and those of them that hold no slot. */
};

/* How many more slots the endpoint may take. With no others, all that are free.
 *
 * Otherwise it leaves a quarter as many free as it then holds, so a hanging endpoint stops at 80% of the pool, while
 * twenty busy ones together fill 99% of it. It also leaves one for each idle endpoint, up to a quarter of the pool, so
 * that many hanging ones cannot use it up between them. An endpoint that has no slot may always take one. */
int share_room(struct share share);
