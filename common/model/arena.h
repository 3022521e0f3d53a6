/* arena.h: things that are freed together, so that a half-read config needs no unwinding. `{0}` is an empty arena. */
#pragma once

#include "common/base/span.h"

struct arena {
    struct holding *holdings;
    size_t count;
    size_t capacity;
};

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Zeroed. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
/* A NUL follows the copy. */
struct span arena_copy(struct arena *arena, struct span text);
/* Takes over `thing`, and returns it. */
void *arena_adopt(struct arena *arena, void *thing, void (*release)(void *thing));
/* Releases the newest first, and leaves the arena empty. */
void arena_free(struct arena *arena);
