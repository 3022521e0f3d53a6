/* The scanner agrees with jansson on what is JSON and on what it holds. */
#include <jansson.h>

#include "common/base/utf8.h"
#include "common/json/scan.h"
#include "common/json/text.h"
#include "tests/fuzz/fuzz.h"

static json_t *load(struct span text, json_error_t *error) {
    return json_loadb(text.data, text.length, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, error);
}

/* jansson refuses some valid JSON: huge numbers, NUL in a key, and lone surrogates. */
static bool is_beyond_jansson(const json_error_t *error) {
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key || strstr(error->text, "invalid Unicode");
}

static json_t *rebuild_scalar(struct span value) {
    if (json_kind_of(value) != JSON_KIND_STRING) return load(value, NULL);
    struct buffer text = {0};
    json_unquote(&text, value);
    REQUIRE(utf8_is_valid(buffer_span(&text)) && json_string_is(value, buffer_span(&text)));
    json_t *string = json_stringn(buffer_text(&text), text.length);
    buffer_free(&text);
    return string;
}

/* The tree that walking the value gives. */
static json_t *rebuild(struct span value) {
    enum json_kind kind = json_kind_of(value);
    if (kind != JSON_KIND_ARRAY && kind != JSON_KIND_OBJECT) return rebuild_scalar(value);
    json_t *tree = kind == JSON_KIND_ARRAY ? json_array() : json_object();
    struct json_walk walk = json_walk_into(value);
    struct span key, child;
    size_t count = 0;
    for (; kind == JSON_KIND_ARRAY && json_next_element(&walk, &child); count++)
        json_array_append_new(tree, rebuild(child));
    for (; kind == JSON_KIND_OBJECT && json_next_member(&walk, &key, &child); count++) {
        json_t *name = rebuild_scalar(key);
        json_object_setn_new(tree, json_string_value(name), json_string_length(name), rebuild(child));
        json_decref(name);
    }
    REQUIRE(count == json_count(value));
    return tree;
}

static void check_value(struct span value, const json_t *expected) {
    struct buffer compact = {0};
    json_compact(&compact, value);
    REQUIRE(!memchr(compact.data, '\n', compact.length));
    json_t *walked = rebuild(value), *compacted = load(buffer_span(&compact), NULL);
    REQUIRE(!expected || (json_equal(walked, expected) && json_equal(compacted, expected)));
    json_decref(walked);
    json_decref(compacted);
    buffer_free(&compact);
}

static void check_quoting(struct span text) {
    struct buffer quoted = {0};
    struct span string;
    struct error err;
    json_quote(&quoted, text);
    REQUIRE(json_check(buffer_span(&quoted), &string, &err) && json_kind_of(string) == JSON_KIND_STRING);
    REQUIRE(json_string_is(string, text) == utf8_is_valid(text));
    buffer_free(&quoted);
}

static void check_walk_stays_inside(struct span text) {
    struct span key, value;
    for (struct json_walk walk = json_walk_into(text); json_next_member(&walk, &key, &value);)
        REQUIRE(key.data > text.data && value.data + value.length <= text.data + text.length);
}

void fuzz_check(struct span input) {
    json_error_t error;
    json_t *expected = load(input, &error);
    struct span value;
    struct error err;
    if (json_check(input, &value, &err)) {
        REQUIRE(span_equal(value, span_trim(input)));
        REQUIRE(expected || is_beyond_jansson(&error));
        check_value(value, expected);
    } else {
        REQUIRE(span_starts_with(span_of(err.message), SPAN("line ")));
        /* jansson lets a NUL pass after a number, and nests deeper. */
        REQUIRE(!expected || memchr(input.data, '\0', input.length) || strstr(err.message, "nested"));
    }
    json_decref(expected);
    check_quoting(input);
    check_walk_stays_inside(input);
}
