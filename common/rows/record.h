/* record.h: rows on their way through a sort. No I/O; one thread at a time.
 *
 * A record is a finished row and its sort key, stored as the two lengths (4 bytes each), the key and the row. No two
 * records of a task have the same key. A run is records in key order, end to end. */
#pragma once

#include "common/base/buffer.h"

enum {
    RECORD_HEADER_BYTES = 8,
    RUN_MAX_RECORD_BYTES = 64 << 10, /* In a worker's run. A merge holds one record of every run at once. */
};

struct record {
    struct span key;
    struct span row;
};

static inline size_t record_size(struct record record) {
    return RECORD_HEADER_BYTES + record.key.length + record.row.length;
}
/* As memcmp. */
int record_compare(struct record a, struct record b);
/* Cuts the first record off `rest`. False, with `rest` unchanged, unless all of it is there. */
bool record_take(struct span *rest, struct record *record);

/* Records in any order. `{0}` is an empty pile. */
struct record_pile {
    struct buffer bytes;
    size_t count;
};

void record_pile_add(struct record_pile *pile, struct record record);
/* The bytes that it takes, with its share of the sort's index. Draining it takes as much again. */
size_t record_pile_weight(const struct record_pile *pile);
/* Appends the first `keep` records in key order to `run`, and empties the pile. */
void record_pile_drain(struct record_pile *pile, size_t keep, struct buffer *run);
void record_pile_free(struct record_pile *pile);
