/* Slicing values that json_check has passed. It only matches quotes and brackets, yet never reads outside its span. */
#include "common/json/scan.h"

#include "common/json/text.h"
#include "common/json/words.h"

enum json_kind json_kind_of(struct span value) {
    switch (value.length ? value.data[0] : 'n') {
    case 'n':
        return JSON_KIND_NULL;
    case 't':
    case 'f':
        return JSON_KIND_BOOLEAN;
    case '"':
        return JSON_KIND_STRING;
    case '[':
        return JSON_KIND_ARRAY;
    case '{':
        return JSON_KIND_OBJECT;
    default:
        return JSON_KIND_NUMBER;
    }
}

const char *json_kind_name(enum json_kind kind) {
    static const char *const names[] = {
        [JSON_KIND_NULL] = "null",       [JSON_KIND_BOOLEAN] = "a boolean", [JSON_KIND_NUMBER] = "a number",
        [JSON_KIND_STRING] = "a string", [JSON_KIND_ARRAY] = "an array",    [JSON_KIND_OBJECT] = "an object",
    };
    return names[kind];
}

static const char *skip_container(const char *at, const char *end) {
    static const signed char depth_change[256] = {['['] = 1, ['{'] = 1, [']'] = -1, ['}'] = -1};
    ptrdiff_t depth = 0;
    do {
        if (*at == '"')
            at = skip_string(at, end);
        else
            depth += depth_change[(unsigned char)*at++];
    } while (depth > 0 && at < end);
    return at;
}

static inline const char *skip_value(const char *at, const char *end) {
    if (*at == '"') return skip_string(at, end);
    if (*at == '[' || *at == '{') return skip_container(at, end);
    while (at < end && *at != ',' && *at != ']' && *at != '}' && !is_json_space(*at)) at++;
    return at;
}

/* Takes the next value, and the `separator` after it. Without one, the walk is over. */
static inline bool take_value(struct json_walk *walk, char separator, struct span *value) {
    if (walk->rest.length == 0) return false;
    const char *end = walk->rest.data + walk->rest.length;
    const char *start = skip_space(walk->rest.data, end);
    if (start == end || *start == ']' || *start == '}') return false;

    const char *at = skip_value(start, end);
    *value = (struct span){start, (size_t)(at - start)};
    at = skip_space(at, end);
    at = at < end && *at == separator ? at + 1 : end;
    walk->rest = (struct span){at, (size_t)(end - at)};
    return true;
}

struct json_walk json_walk_into(struct span container) {
    return (struct json_walk){span_skip(container, 1)};
}

bool json_next_element(struct json_walk *walk, struct span *value) { return take_value(walk, ',', value); }

bool json_next_member(struct json_walk *walk, struct span *key, struct span *value) {
    return take_value(walk, ':', key) && take_value(walk, ',', value);
}

struct span json_member(struct span value, struct span name) {
    struct span found = SPAN_NONE, key, member;
    if (json_kind_of(value) != JSON_KIND_OBJECT) return found;
    for (struct json_walk walk = json_walk_into(value); json_next_member(&walk, &key, &member);)
        if (json_string_is(key, name)) found = member;
    return found;
}

struct span json_element(struct span value, size_t index) {
    if (json_kind_of(value) != JSON_KIND_ARRAY) return SPAN_NONE;
    struct span element;
    for (struct json_walk walk = json_walk_into(value); json_next_element(&walk, &element);)
        if (index-- == 0) return element;
    return SPAN_NONE;
}

size_t json_count(struct span container) {
    struct json_walk walk = json_walk_into(container);
    struct span key, value;
    size_t count = 0;
    if (json_kind_of(container) == JSON_KIND_ARRAY)
        while (json_next_element(&walk, &value)) count++;
    else if (json_kind_of(container) == JSON_KIND_OBJECT)
        while (json_next_member(&walk, &key, &value)) count++;
    return count;
}
