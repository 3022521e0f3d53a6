/* heap.h: the k-way merge. It holds each run's next record, and says which comes first. One thread at a time. */
#pragma once

#include "common/rows/record.h"

struct run_head {
    struct record record;
    void *run; /* The caller's. */
};

/* `{0}` is an empty heap. While `count` is not 0, heads[0] is the first record of all. */
struct run_heap {
    struct run_head *heads;
    size_t count;
    size_t capacity;
};

void run_heap_add(struct run_heap *heap, struct run_head head);
/* The first run has moved on to `next`. */
void run_heap_replace_first(struct run_heap *heap, struct record next);
/* The first run has ended. */
void run_heap_remove_first(struct run_heap *heap);
void run_heap_free(struct run_heap *heap);
