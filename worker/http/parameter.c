#include "worker/http/parameter.h"

#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/model/template.h"

static void append_as_text(struct buffer *url, struct span value) {
    struct buffer text = {0};
    if (json_kind_of(value) == JSON_KIND_STRING)
        json_unquote(&text, value);
    else
        buffer_append(&text, value);
    url_escape(url, buffer_span(&text));
    buffer_free(&text);
}

void parameter_set_in_url(struct buffer *url, const char *name, struct span value) {
    struct buffer old = buffer_take(url), escaped_name = {0};
    url_escape(&escaped_name, span_of(name));
    struct span query = buffer_span(&old), path = SPAN_NONE;
    span_split(&query, '?', &path);
    buffer_append(url, path);
    buffer_append_byte(url, '?');
    for (struct span pair; span_split(&query, '&', &pair);) {
        struct span rest = pair, key = SPAN_NONE;
        if (!span_split(&rest, '=', &key) || span_is(key, name) || span_equal(key, buffer_span(&escaped_name)))
            continue;
        buffer_append(url, pair);
        buffer_append_byte(url, '&');
    }
    buffer_append(url, buffer_span(&escaped_name));
    buffer_append_byte(url, '=');
    append_as_text(url, value);
    buffer_free(&escaped_name);
    buffer_free(&old);
}

struct buffer parameter_set_in_object(struct span object, const char *name, struct span value) {
    struct buffer out = {0};
    buffer_append_byte(&out, '{');
    struct json_walk walk = json_walk_into(object);
    for (struct span key, member; json_next_member(&walk, &key, &member);) {
        if (json_string_is(key, span_of(name))) continue;
        buffer_append(&out, key);
        buffer_append_byte(&out, ':');
        buffer_append(&out, member);
        buffer_append_byte(&out, ',');
    }
    json_quote(&out, span_of(name));
    buffer_append_byte(&out, ':');
    buffer_append(&out, value);
    buffer_append_byte(&out, '}');
    return out;
}
