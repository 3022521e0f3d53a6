#include "common/rows/moment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/rows/calendar.h"

enum { MAX_WRITTEN_BYTES = 1024 };

struct zoned_moment moment_in_zone(struct moment moment, const struct zone *zone) {
    const struct zone_offset *offset =
        moment.has_zone ? zone_at_instant(zone, moment.seconds) : zone_at_wall_time(zone, moment.seconds);
    int64_t utc_s = moment.has_zone ? moment.seconds : moment.seconds - offset->east_s;
    return (struct zoned_moment){{utc_s, moment.nanoseconds}, offset};
}

static bool has_own_conversion(const char *format) {
    for (const char *at = format; (at = strchr(at, '%')) && at[1]; at += 2)
        if (strchr("sfL:", at[1])) return true;
    return false;
}

/* Fills in what strftime lacks, and %s, for which it would consult TZ. Returns how much of `format` it has used. */
static size_t fill_next(struct zoned_moment moment, struct span format, struct buffer *out) {
    int minutes = abs(moment.offset->east_s) / SECONDS_PER_MINUTE;
    if (span_starts_with(format, SPAN("%:z"))) {
        buffer_printf(out, "%c%02d:%02d", moment.offset->east_s < 0 ? '-' : '+', minutes / 60, minutes % 60);
        return strlen("%:z");
    }
    struct span next = span_head(format, format.data[0] == '%' ? 2 : 1);
    if (span_is(next, "%s"))
        buffer_append_integer(out, moment.instant.seconds);
    else if (span_is(next, "%f"))
        buffer_printf(out, "%06" PRId32, moment.instant.nanoseconds / 1000);
    else if (span_is(next, "%L"))
        buffer_printf(out, "%03" PRId32, moment.instant.nanoseconds / 1000000);
    else
        buffer_append(out, next);
    return next.length;
}

bool moment_write(struct zoned_moment moment, const char *format, struct buffer *out) {
    struct buffer filled = {0};
    if (has_own_conversion(format)) {
        for (struct span rest = span_of(format); rest.length;) rest = span_skip(rest, fill_next(moment, rest, &filled));
        format = buffer_text(&filled);
    }
    struct tm tm = calendar_split(moment.instant.seconds + moment.offset->east_s);
    tm.tm_gmtoff = moment.offset->east_s;
    tm.tm_zone = moment.offset->abbreviation;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* The format is the user's, and strftime takes no other values.  \
                                                      */
    size_t length = strftime(buffer_reserve(out, MAX_WRITTEN_BYTES), MAX_WRITTEN_BYTES, format, &tm);
#pragma GCC diagnostic pop
    buffer_advance(out, length);
    buffer_free(&filled);
    return length > 0;
}
