#include "common/rows/shaper.h"

#include "common/base/alloc.h"
#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/rows/key.h"
#include "common/rows/label.h"

enum { NOT_A_TIME = -1 };

struct time_reading {
    bool is_readable;
    struct instant instant;
};

struct shaper {
    const struct merge_spec *merge;
    struct zone *zone;
    int time_of_sort[MERGE_MAX_FIELDS]; /* For each sort field, its place in `times`. */

    struct buffer endpoint; /* As a JSON string. */
    uint32_t subtask;
    uint32_t position;

    struct time_reading times[MERGE_MAX_FIELDS];
    struct buffer drafts[2]; /* Each change reads one and writes the other. */
    size_t draft_count;
    struct buffer key;
    struct buffer scratch;
};

static bool same_path(const struct json_path *a, const struct json_path *b) {
    if (a->length != b->length) return false;
    for (size_t i = 0; i < a->length; i++)
        if (!span_equal(a->names[i], b->names[i])) return false;
    return true;
}

static int find_time(const struct merge_spec *merge, const struct json_path *path) {
    for (size_t i = 0; i < merge->time_count; i++)
        if (same_path(&merge->times[i].path, path)) return (int)i;
    return NOT_A_TIME;
}

struct shaper *shaper_open(const struct merge_spec *merge, struct error *err) {
    struct zone *zone = zone_open(merge->time_count ? merge->zone : (struct zone_spec){0}, err);
    if (!zone) return NULL;
    struct shaper *shaper = NEW(struct shaper);
    shaper->merge = merge;
    shaper->zone = zone;
    for (size_t i = 0; i < merge->sort_count; i++) shaper->time_of_sort[i] = find_time(merge, &merge->sort[i].path);
    return shaper;
}

void shaper_close(struct shaper *shaper) {
    if (!shaper) return;
    zone_close(shaper->zone);
    buffer_free(&shaper->endpoint);
    for (size_t i = 0; i < COUNT_OF(shaper->drafts); i++) buffer_free(&shaper->drafts[i]);
    buffer_free(&shaper->key);
    buffer_free(&shaper->scratch);
    free(shaper);
}

void shaper_start_answer(struct shaper *shaper, struct span endpoint, uint32_t subtask) {
    buffer_truncate(&shaper->endpoint, 0);
    json_quote(&shaper->endpoint, endpoint);
    shaper->subtask = subtask;
    shaper->position = 0;
}

static struct buffer *next_draft(struct shaper *shaper) {
    struct buffer *draft = &shaper->drafts[shaper->draft_count++ % COUNT_OF(shaper->drafts)];
    buffer_truncate(draft, 0);
    return draft;
}

static struct span put_on_one_line(struct shaper *shaper, struct span row) {
    if (!memchr(row.data, '\n', row.length) && !memchr(row.data, '\r', row.length)) return row;
    struct buffer *draft = next_draft(shaper);
    json_compact(draft, row);
    return buffer_span(draft);
}

static struct span add_source(struct shaper *shaper, struct span row) {
    struct buffer *draft = next_draft(shaper);
    label_row(row, span_of(shaper->merge->source), buffer_span(&shaper->endpoint), draft);
    return buffer_span(draft);
}

static bool read_time(struct shaper *shaper, const struct time_spec *spec, struct span value, struct moment *moment) {
    if (!value.data) return false;
    if (json_kind_of(value) == JSON_KIND_STRING) {
        buffer_truncate(&shaper->scratch, 0);
        json_unquote(&shaper->scratch, value);
        value = buffer_span(&shaper->scratch);
        if (spec->from_count == 0) return moment_read_usual(value, moment);
    } else if (spec->from_count == 0) {
        return moment_read_epoch(value, moment);
    }
    for (size_t i = 0; i < spec->from_count; i++)
        if (moment_read_format(value, spec->from[i], moment)) return true;
    return false;
}

static struct span rewrite_time(struct shaper *shaper, size_t index, struct span row) {
    const struct time_spec *spec = &shaper->merge->times[index];
    struct span value = json_path_find(&spec->path, row);
    struct moment moment;
    shaper->times[index].is_readable = read_time(shaper, spec, value, &moment);
    if (!shaper->times[index].is_readable) return row;

    struct zoned_moment zoned = moment_in_zone(moment, shaper->zone);
    shaper->times[index].instant = zoned.instant;
    buffer_truncate(&shaper->scratch, 0);
    if (!moment_write(zoned, spec->to, &shaper->scratch)) return row;

    size_t start = (size_t)(value.data - row.data);
    struct buffer *draft = next_draft(shaper);
    buffer_append(draft, span_head(row, start));
    json_quote(draft, buffer_span(&shaper->scratch));
    buffer_append(draft, span_skip(row, start + value.length));
    return buffer_span(draft);
}

struct span shaper_make_row(struct shaper *shaper, struct span row) {
    row = put_on_one_line(shaper, row);
    if (shaper->merge->source) row = add_source(shaper, row);
    for (size_t i = 0; i < shaper->merge->time_count; i++) row = rewrite_time(shaper, i, row);
    return row;
}

static void add_key_part(struct shaper *shaper, size_t index, struct span row) {
    const struct sort_spec *field = &shaper->merge->sort[index];
    int time = shaper->time_of_sort[index];
    if (time != NOT_A_TIME && shaper->times[time].is_readable)
        key_add_instant(&shaper->key, shaper->times[time].instant, field->descending);
    else if (time != NOT_A_TIME)
        key_add_missing(&shaper->key);
    else if (field->as_number)
        key_add_number(&shaper->key, json_path_find(&field->path, row), field->descending, &shaper->scratch);
    else
        key_add_value(&shaper->key, json_path_find(&field->path, row), field->descending);
}

struct record shaper_make_record(struct shaper *shaper, struct span row) {
    row = shaper_make_row(shaper, row);
    buffer_truncate(&shaper->key, 0);
    for (size_t i = 0; i < shaper->merge->sort_count; i++) add_key_part(shaper, i, row);
    key_add_tie_breaker(&shaper->key, shaper->subtask, shaper->position++);
    return (struct record){buffer_span(&shaper->key), row};
}
