#include "common/rows/heap.h"

#include "common/base/alloc.h"

static bool is_before(const struct run_head *a, const struct run_head *b) {
    return record_compare(a->record, b->record) < 0;
}

void run_heap_add(struct run_heap *heap, struct run_head head) {
    if (heap->count == heap->capacity) {
        heap->capacity = 2 * heap->capacity + 1;
        heap->heads = alloc_resize(heap->heads, heap->capacity, sizeof *heap->heads);
    }
    size_t hole = heap->count++;
    for (; hole > 0 && is_before(&head, &heap->heads[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap->heads[hole] = heap->heads[(hole - 1) / 2];
    heap->heads[hole] = head;
}

static void sink_from_top(struct run_heap *heap, struct run_head head) {
    size_t hole = 0;
    for (size_t child = 1; child < heap->count; child = 2 * hole + 1) {
        if (child + 1 < heap->count && is_before(&heap->heads[child + 1], &heap->heads[child])) child++;
        if (!is_before(&heap->heads[child], &head)) break;
        heap->heads[hole] = heap->heads[child];
        hole = child;
    }
    heap->heads[hole] = head;
}

void run_heap_replace_first(struct run_heap *heap, struct record next) {
    sink_from_top(heap, (struct run_head){next, heap->heads[0].run});
}

void run_heap_remove_first(struct run_heap *heap) {
    heap->count--;
    sink_from_top(heap, heap->heads[heap->count]);
}

void run_heap_free(struct run_heap *heap) {
    free(heap->heads);
    *heap = (struct run_heap){0};
}
