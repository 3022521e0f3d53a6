/* zone.h: time zones as values, so that threads can use different ones and nobody touches TZ.
 * An open zone never changes, and any thread may read it. */
#pragma once

#include "common/model/merge_spec.h"
#include "common/rows/zone_rule.h"

struct zone;

/* For an IANA name it reads one small file, which is the only I/O in common/rows. NULL on failure. */
struct zone *zone_open(struct zone_spec spec, struct error *err);
/* Accepts NULL. */
void zone_close(struct zone *zone);

/* Both results are borrowed from the zone. */
const struct zone_offset *zone_at_instant(const struct zone *zone, int64_t utc_s);
/* A wall time that a change of clocks skips or repeats gets the offset from before the change. */
const struct zone_offset *zone_at_wall_time(const struct zone *zone, int64_t wall_s);
