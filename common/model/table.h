/* table.h: finds things by name. It borrows names and things, and lives in an arena.
 * Once it is filled, any thread may search it. */
#pragma once

#include "common/model/arena.h"
#include "common/model/hint.h"

struct table;

struct table *table_new(struct arena *arena);
/* False, and nothing changes, if the name is taken. `thing` is not NULL. */
bool table_add(struct table *table, const char *name, const void *thing);
void *table_find(const struct table *table, struct span name);
size_t table_count(const struct table *table);
/* Every name in the order added, and then NULL. */
const char **table_names(const struct table *table, struct arena *arena);
/* The name nearest to `typed`. */
struct hint table_hint(const struct table *table, struct span typed);
