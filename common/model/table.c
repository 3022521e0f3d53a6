#include "common/model/table.h"

#include <uthash.h>

#include "common/base/alloc.h"

struct entry {
    const char *name;
    const void *thing;
    UT_hash_handle hh;
};

struct table {
    struct entry *entries;
};

static void table_free(void *thing) {
    struct table *table = thing;
    struct entry *entry = table->entries;
    HASH_CLEAR(hh, table->entries);
    for (struct entry *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
    free(table);
}

struct table *table_new(struct arena *arena) {
    return arena_adopt(arena, NEW(struct table), table_free);
}

bool table_add(struct table *table, const char *name, const void *thing) {
    if (table_find(table, span_of(name))) return false;
    struct entry *entry = NEW(struct entry);
    entry->name = name;
    entry->thing = thing;
    HASH_ADD_KEYPTR(hh, table->entries, name, strlen(name), entry);
    return true;
}

void *table_find(const struct table *table, struct span name) {
    struct entry *entry = NULL;
    if (name.data) HASH_FIND(hh, table->entries, name.data, name.length, entry);
    return entry ? (void *)entry->thing : NULL;
}

size_t table_count(const struct table *table) { return HASH_COUNT(table->entries); }

const char **table_names(const struct table *table, struct arena *arena) {
    const char **names = ARENA_NEW(arena, const char *, table_count(table) + 1);
    size_t count = 0;
    for (const struct entry *entry = table->entries; entry; entry = entry->hh.next) names[count++] = entry->name;
    return names;
}

struct hint table_hint(const struct table *table, struct span typed) {
    struct hint hint = {.typed = typed};
    for (const struct entry *entry = table->entries; entry; entry = entry->hh.next) hint_offer(&hint, entry->name);
    return hint;
}
