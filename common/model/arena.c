#include "common/model/arena.h"

#include "common/base/alloc.h"

struct holding {
    void *thing;
    void (*release)(void *thing);
};

void *arena_adopt(struct arena *arena, void *thing, void (*release)(void *thing)) {
    if (arena->count == arena->capacity) {
        arena->capacity = arena->capacity * 2 + 16;
        arena->holdings = alloc_resize(arena->holdings, arena->capacity, sizeof *arena->holdings);
    }
    arena->holdings[arena->count++] = (struct holding){thing, release};
    return thing;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    return arena_adopt(arena, alloc_zeroed(count, size), free);
}

struct span arena_copy(struct arena *arena, struct span text) {
    return (struct span){arena_adopt(arena, span_copy(text), free), text.length};
}

void arena_free(struct arena *arena) {
    for (size_t i = arena->count; i-- > 0;) arena->holdings[i].release(arena->holdings[i].thing);
    free(arena->holdings);
    *arena = (struct arena){0};
}
