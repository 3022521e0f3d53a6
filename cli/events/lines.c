#include "cli/events/lines.h"

#include <stdio.h>

#include "cli/shared/stamp.h"
#include "common/base/alloc.h"
#include "common/base/printable.h"
#include "common/json/scan.h"
#include "common/json/text.h"

struct line {
    struct event_id id;
    struct buffer json;
};

void lines_add(struct lines *lines, const struct event *event) {
    if (lines->count == lines->capacity) {
        lines->capacity = 2 * lines->capacity + 64;
        lines->items = alloc_resize(lines->items, lines->capacity, sizeof *lines->items);
    }
    struct line *line = &lines->items[lines->count++];
    *line = (struct line){.id = event->id};
    event_write_json(event, &line->json);
}

static int compare_newest_first(const void *a, const void *b) {
    return event_id_compare(((const struct line *)b)->id, ((const struct line *)a)->id);
}

void lines_keep_newest(struct lines *lines, size_t count) {
    if (lines->count > 1) qsort(lines->items, lines->count, sizeof *lines->items, compare_newest_first);
    while (lines->count > count) buffer_free(&lines->items[--lines->count].json);
}

/* Quotes stay only where they are needed to see where the value ends. */
static struct span shown(struct span value) {
    if (json_kind_of(value) != JSON_KIND_STRING) return value;
    struct span inside = json_string_inside(value);
    bool is_word =
        inside.length && !memchr(inside.data, ' ', inside.length) && !memchr(inside.data, '\\', inside.length);
    return is_word ? inside : value;
}

static void print_for_people(const struct line *line) {
    struct buffer text = {0};
    buffer_append_text(&text, stamp_of(line->id.ms).text);
    struct span key, value;
    for (struct json_walk walk = json_walk_into(buffer_span(&line->json)); json_next_member(&walk, &key, &value);) {
        struct span name = json_string_inside(key);
        if (span_is(name, "time") || span_is(name, "started")) continue;
        buffer_append_byte(&text, ' ');
        if (!span_is(name, "event")) {
            printable_append(&text, name);
            buffer_append_byte(&text, '=');
        }
        printable_append(&text, shown(value));
    }
    puts(buffer_text(&text));
    buffer_free(&text);
}

void lines_print(struct lines *lines) {
    lines_keep_newest(lines, lines->count);
    for (size_t i = lines->count; i-- > 0;) {
        if (lines->as_json)
            puts(buffer_text(&lines->items[i].json));
        else
            print_for_people(&lines->items[i]);
    }
    lines_keep_newest(lines, 0);
    fflush(stdout);
}

void lines_free(struct lines *lines) {
    lines_keep_newest(lines, 0);
    free(lines->items);
}
