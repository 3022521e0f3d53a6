/* lookup.h: finds things by name. It borrows names and things, and lives in an arena.
 * Once it is filled, any thread may search it. */
#pragma once

#include "common/model/arena.h"
#include "common/model/hint.h"

struct lookup;

struct lookup *lookup_new(struct arena *arena);
/* False, and nothing changes, if the name is taken. `thing` is not NULL. */
bool lookup_add(struct lookup *lookup, const char *name, const void *thing);
void *lookup_find(const struct lookup *lookup, struct span name);
size_t lookup_count(const struct lookup *lookup);
/* Every name in the order added, and then NULL. */
const char **lookup_names(const struct lookup *lookup, struct arena *arena);
/* The name nearest to `typed`. */
struct hint lookup_hint(const struct lookup *lookup, struct span typed);
