/* tables.h: the stats for people. */
#pragma once

#include "common/engine/stats/stats.h"

/* Prints to stdout. Of more than `most_endpoints`, it lists those that most need a look. */
void tables_print(const struct stats *stats, size_t most_endpoints);
