#include "common/rows/record.h"

#include "common/base/alloc.h"
#include "common/base/bytes.h"

enum { LENGTH_BYTES = RECORD_HEADER_BYTES / 2 };

static struct record record_at(const char *start) {
    struct span key = {start + RECORD_HEADER_BYTES, bytes_get(start, LENGTH_BYTES)};
    return (struct record){key, {key.data + key.length, bytes_get(start + LENGTH_BYTES, LENGTH_BYTES)}};
}

/* No key is the start of another, so the shorter length decides nothing. */
int record_compare(struct record a, struct record b) {
    return memcmp(a.key.data, b.key.data, a.key.length < b.key.length ? a.key.length : b.key.length);
}

bool record_take(struct span *rest, struct record *record) {
    if (rest->length < RECORD_HEADER_BYTES) return false;
    struct record first = record_at(rest->data);
    if (record_size(first) > rest->length) return false;
    *record = first;
    *rest = span_skip(*rest, record_size(first));
    return true;
}

void record_pile_add(struct record_pile *pile, struct record record) {
    char *start = buffer_reserve(&pile->bytes, record_size(record));
    bytes_put(start, LENGTH_BYTES, record.key.length);
    bytes_put(start + LENGTH_BYTES, LENGTH_BYTES, record.row.length);
    memcpy(start + RECORD_HEADER_BYTES, record.key.data, record.key.length);
    memcpy(start + RECORD_HEADER_BYTES + record.key.length, record.row.data, record.row.length);
    buffer_advance(&pile->bytes, record_size(record));
    pile->count++;
}

/* Most comparisons end within the key's first bytes, so these sit beside the pointer, where the cache has them. */
struct sort_entry {
    uint64_t key_start;
    const char *record;
};

size_t record_pile_weight(const struct record_pile *pile) {
    return pile->bytes.length + pile->count * sizeof(struct sort_entry);
}

static int compare_entries(const void *left, const void *right) {
    const struct sort_entry *a = left;
    const struct sort_entry *b = right;
    if (a->key_start != b->key_start) return a->key_start < b->key_start ? -1 : 1;
    return record_compare(record_at(a->record), record_at(b->record));
}

void record_pile_drain(struct record_pile *pile, size_t keep, struct buffer *run) {
    if (pile->count == 0) return;
    struct sort_entry *entries = NEW_ARRAY(struct sort_entry, pile->count);
    const char *next = pile->bytes.data;
    for (size_t i = 0; i < pile->count; i++) {
        struct record record = record_at(next);
        /* A key ends in its 8-byte tie-breaker, so it is never shorter than this. */
        entries[i] = (struct sort_entry){bytes_get(record.key.data, sizeof(uint64_t)), next};
        next += record_size(record);
    }
    qsort(entries, pile->count, sizeof *entries, compare_entries);

    if (keep >= pile->count) buffer_reserve(run, pile->bytes.length);
    for (size_t i = 0; i < pile->count && i < keep; i++)
        buffer_append(run, (struct span){entries[i].record, record_size(record_at(entries[i].record))});
    free(entries);
    buffer_truncate(&pile->bytes, 0);
    pile->count = 0;
}

void record_pile_free(struct record_pile *pile) {
    buffer_free(&pile->bytes);
    pile->count = 0;
}
