/* moment.h: reading times as endpoints spell them, and writing them in one way. Years 0 to 9999. Any thread. */
#pragma once

#include "common/base/buffer.h"
#include "common/rows/zone.h"

/* Since 1970, UTC. */
struct instant {
    int64_t seconds;
    int32_t nanoseconds;
};

/* A time as it was read. */
struct moment {
    int64_t seconds; /* Since 1970: in UTC if `has_zone`, else on the wall clock. */
    int32_t nanoseconds;
    bool has_zone;
};

/* Seconds since 1970, or milliseconds from 100,000,000,000 up. */
bool moment_read_epoch(struct span number, struct moment *moment);
/* ISO 8601's calendar dates and times, year-first dates with - or /, or an epoch time of 9 digits or more. */
bool moment_read_usual(struct span text, struct moment *moment);
/* By a strptime format, which may also hold %f or %L for the fraction of a second. */
bool moment_read_format(struct span text, const char *format, struct moment *moment);

/* A time without a zone is taken to be in `zone` already, so its wall clock stays as it is. */
struct zoned_moment {
    struct instant instant;
    const struct zone_offset *offset;
};
struct zoned_moment moment_in_zone(struct moment moment, const struct zone *zone);

/* Appends by a strftime format, which may also hold %f (microseconds), %L (milliseconds) and %:z (+08:00).
 * False, with nothing appended, if the text would be empty or over 1 KiB. */
bool moment_write(struct zoned_moment moment, const char *format, struct buffer *out);
