/* zone.h: time zones as values, so that threads can use different ones and nobody touches TZ.
 * An open zone never changes, and any thread may read it. */
#pragma once

#include "common/base/error.h"
#include "common/base/span.h"

struct zone;

struct zone_offset {
    int32_t east_s;           /* Added to UTC, it gives the wall clock. */
    const char *abbreviation; /* Borrowed from the zone. */
};

/* Takes "UTC" (also NULL or empty), a fixed offset such as "+08:00", "-0330" or "UTC+8", or an IANA name, for which it
 * reads one small file under TZDIR or /usr/share/zoneinfo. NULL, with ERROR_INPUT, for anything else. */
struct zone *zone_open(const char *name, struct error *err);
/* Accepts NULL. */
void zone_close(struct zone *zone);

struct zone_offset zone_at_instant(const struct zone *zone, int64_t utc_s);
/* A wall time that a change of clocks skips or repeats gets the offset from before the change. */
struct zone_offset zone_at_wall_time(const struct zone *zone, int64_t wall_s);

/* Reads "+8", "-03", "+0530" or "+05:30", and nothing more. */
bool zone_parse_offset(struct span text, int32_t *east_s);
