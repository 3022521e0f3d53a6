/* metrics.h: the stats as Prometheus metrics. Every label's values come from the config or from a fixed list. Pure. */
#pragma once

#include "common/engine/stats/stats.h"

#define MEDIA_METRICS "text/plain; version=0.0.4; charset=utf-8"

/* Totals are left out while a shard is down, because Prometheus would take their dip for a restart. */
void metrics_write(const struct stats *stats, struct buffer *out);
