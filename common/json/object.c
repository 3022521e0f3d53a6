#include "common/json/object.h"

#include "common/base/alloc.h"
#include "common/json/scan.h"
#include "common/json/text.h"

void object_start_member(struct buffer *object, struct span name) {
    if (object->length == 0)
        buffer_append_byte(object, '{');
    else if (object->data[object->length - 1] != '{')
        buffer_append_byte(object, ',');
    json_quote(object, name);
    buffer_append_byte(object, ':');
}

void object_put(struct buffer *object, struct span name, struct span value) {
    object_start_member(object, name);
    buffer_append(object, value);
}

void object_put_text(struct buffer *object, const char *name, struct span text) {
    object_start_member(object, span_of(name));
    json_quote(object, text);
}

void object_put_text_or_null(struct buffer *object, const char *name, struct span text) {
    if (text.length)
        object_put_text(object, name, text);
    else
        object_put(object, span_of(name), SPAN("null"));
}

void object_put_integer(struct buffer *object, const char *name, int64_t value) {
    object_start_member(object, span_of(name));
    buffer_append_integer(object, value);
}

void object_put_real(struct buffer *object, const char *name, double value) {
    object_start_member(object, span_of(name));
    buffer_printf(object, "%.15g", value);
}

void object_put_boolean(struct buffer *object, const char *name, bool value) {
    object_put(object, span_of(name), value ? SPAN("true") : SPAN("false"));
}

void object_put_typed(struct buffer *object, struct span name, struct span typed) {
    struct span value;
    struct error not_json;
    object_start_member(object, name);
    if (json_check(typed, &value, &not_json))
        buffer_append(object, value);
    else
        json_quote(object, typed);
}

void object_put_texts(struct buffer *object, const char *name, const struct span *texts, size_t count) {
    object_put(object, span_of(name), SPAN("["));
    for (size_t i = 0; i < count; i++) {
        if (i) buffer_append_byte(object, ',');
        json_quote(object, texts[i]);
    }
    buffer_append_byte(object, ']');
}

void object_put_names(struct buffer *object, const char *name, const char *const *names, size_t count) {
    struct span *texts = NEW_ARRAY(struct span, count + 1);
    for (size_t i = 0; i < count; i++) texts[i] = span_of(names[i]);
    object_put_texts(object, name, texts, count);
    free(texts);
}

void object_put_members(struct buffer *object, struct span from, struct span except) {
    struct buffer name = {0};
    struct span key, value;
    for (struct json_walk walk = json_walk_into(from); json_next_member(&walk, &key, &value);) {
        buffer_truncate(&name, 0);
        json_unquote(&name, key);
        if (!json_member(except, buffer_span(&name)).data) object_put(object, buffer_span(&name), value);
    }
    buffer_free(&name);
}

struct span object_close(struct buffer *object) {
    buffer_append_text(object, object->length ? "}" : "{}");
    return buffer_span(object);
}

void object_close_line(struct buffer *object) {
    object_close(object);
    buffer_append_byte(object, '\n');
}

int64_t object_get_integer(struct span object, const char *name) {
    int64_t number = 0;
    return span_to_integer(json_member(object, span_of(name)), &number) ? number : 0;
}

struct span object_get_text(struct span object, const char *name, struct buffer *text) {
    struct span member = json_member(object, span_of(name));
    if (json_kind_of(member) == JSON_KIND_STRING) json_unquote(text, member);
    return buffer_span(text);
}
