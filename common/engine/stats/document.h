/* document.h: the stats as JSON, in the shape that openapi.json gives. */
#pragma once

#include "common/engine/stats/stats.h"

/* Appends one line, advice included. */
void stats_write_json(const struct stats *stats, struct buffer *out);
