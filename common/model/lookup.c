#include "common/model/lookup.h"

#include <uthash.h>

#include "common/base/alloc.h"

struct entry {
    const char *name;
    const void *thing;
    UT_hash_handle hh;
};

struct lookup {
    struct entry *entries;
};

static void lookup_free(void *thing) {
    struct lookup *lookup = thing;
    struct entry *entry = lookup->entries;
    HASH_CLEAR(hh, lookup->entries);
    for (struct entry *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
    free(lookup);
}

struct lookup *lookup_new(struct arena *arena) {
    return arena_adopt(arena, NEW(struct lookup), lookup_free);
}

bool lookup_add(struct lookup *lookup, const char *name, const void *thing) {
    if (lookup_find(lookup, span_of(name))) return false;
    struct entry *entry = NEW(struct entry);
    entry->name = name;
    entry->thing = thing;
    HASH_ADD_KEYPTR(hh, lookup->entries, name, strlen(name), entry);
    return true;
}

void *lookup_find(const struct lookup *lookup, struct span name) {
    struct entry *entry = NULL;
    if (name.data) HASH_FIND(hh, lookup->entries, name.data, name.length, entry);
    return entry ? (void *)entry->thing : NULL;
}

size_t lookup_count(const struct lookup *lookup) { return HASH_COUNT(lookup->entries); }

const char **lookup_names(const struct lookup *lookup, struct arena *arena) {
    const char **names = ARENA_NEW(arena, const char *, lookup_count(lookup) + 1);
    size_t count = 0;
    for (const struct entry *entry = lookup->entries; entry; entry = entry->hh.next) names[count++] = entry->name;
    return names;
}

struct hint lookup_hint(const struct lookup *lookup, struct span typed) {
    struct hint hint = {.typed = typed};
    for (const struct entry *entry = lookup->entries; entry; entry = entry->hh.next) hint_offer(&hint, entry->name);
    return hint;
}
