/* routes.h: the 16 stored bytes that say where a subtask with an item goes, at offset index * 16 of the task's routes.
 * Big-endian: step 1, endpoint 3, item offset 4, item length 4, next 4. */
#pragma once

#include "common/base/buffer.h"

enum { ROUTE_SIZE = 16 };

struct route {
    int step;
    uint32_t endpoint;    /* Position in the task's table of names, from 0. */
    uint32_t item_offset; /* Within the task's items. */
    uint32_t item_length;
    uint32_t next; /* The next subtask of the same queue entry, so that one entry stands for any number. */
};

void route_append(struct buffer *routes, const struct route *route);
struct route route_decode(const char bytes[ROUTE_SIZE]);
