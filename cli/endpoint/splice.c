#include "cli/endpoint/splice.h"

#include "common/base/alloc.h"
#include "common/json/scan.h"

/* The white space of the array, which new entries follow. */
struct layout {
    struct span lead, separator, tail;
};

static struct span array_in(struct span text) { return json_member(span_trim(text), SPAN("endpoints")); }
static const char *end_of(struct span span) { return span.data + span.length; }
static struct span between(const char *start, const char *end) { return (struct span){start, (size_t)(end - start)}; }

struct splice splice_open(const struct config *config) {
    struct splice splice = {.text = config ? config->text : SPAN("{\n  \"endpoints\": []\n}\n")};
    struct span entry;
    for (struct json_walk walk = json_walk_into(array_in(splice.text)); json_next_element(&walk, &entry);)
        splice_add(&splice, entry);
    return splice;
}

void splice_add(struct splice *splice, struct span entry) {
    if (splice->count == splice->capacity) {
        splice->capacity = splice->capacity * 2 + 1;
        splice->entries = alloc_resize(splice->entries, splice->capacity, sizeof entry);
    }
    splice->entries[splice->count++] = entry;
}

static struct layout layout_of(struct span array) {
    struct span inside = {array.data + 1, array.length - 2}, content = span_trim(inside);
    if (!content.length) return (struct layout){.lead = SPAN("\n    "), .tail = SPAN("\n  ")};
    struct layout layout = {.lead = between(inside.data, content.data),
                            .tail = between(end_of(content), end_of(inside))};
    struct span first = json_element(array, 0), second = json_element(array, 1);
    if (second.data) layout.separator = between(end_of(first), second.data);
    return layout;
}

static void write_array(const struct splice *splice, struct layout layout, struct buffer *out) {
    size_t written = 0;
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < splice->count; i++) {
        if (!splice->entries[i].data) continue;
        if (written && !layout.separator.data) buffer_append_byte(out, ',');
        buffer_append(out, written && layout.separator.data ? layout.separator : layout.lead);
        buffer_append(out, splice->entries[i]);
        written++;
    }
    if (written) buffer_append(out, layout.tail);
    buffer_append_byte(out, ']');
}

struct config *splice_finish(struct splice *splice, struct error *err) {
    struct span array = array_in(splice->text);
    struct buffer text = {0};
    buffer_append(&text, between(splice->text.data, array.data));
    write_array(splice, layout_of(array), &text);
    buffer_append(&text, between(end_of(array), end_of(splice->text)));
    struct config *config = config_parse(buffer_span(&text), err);
    if (!config) error_wrap(err, "nothing changed, since the config would be wrong");
    buffer_free(&text);
    splice_free(splice);
    return config;
}

void splice_free(struct splice *splice) {
    free(splice->entries);
    *splice = (struct splice){0};
}
