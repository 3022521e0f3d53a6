#include "worker/http/expect.h"

#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/rows/decimal.h"

static bool values_equal(struct span a, struct span b);

static bool numbers_equal(struct span a, struct span b) {
    struct decimal x, y;
    if (!decimal_read(a, &x) || !decimal_read(b, &y) || decimal_length(&x) != decimal_length(&y)) return false;
    for (size_t i = 0; i < decimal_length(&x); i++)
        if (decimal_digit(&x, (int64_t)i) != decimal_digit(&y, (int64_t)i)) return false;
    return decimal_length(&x) == 0 || (x.negative == y.negative && x.magnitude == y.magnitude);
}

static bool strings_equal(struct span a, struct span b) {
    struct buffer text = {0};
    json_unquote(&text, a);
    bool is_equal = json_string_is(b, buffer_span(&text));
    buffer_free(&text);
    return is_equal;
}

static bool arrays_equal(struct span a, struct span b) {
    struct json_walk xs = json_walk_into(a), ys = json_walk_into(b);
    struct span x, y;
    while (json_next_element(&xs, &x))
        if (!json_next_element(&ys, &y) || !values_equal(x, y)) return false;
    return !json_next_element(&ys, &y);
}

/* With `as_well`, each member must also have an equal value there. */
static bool members_are_in(struct span a, struct span b, bool (*as_well)(struct span, struct span)) {
    struct buffer name = {0};
    bool are_in = true;
    struct json_walk walk = json_walk_into(a);
    for (struct span key, value; are_in && json_next_member(&walk, &key, &value);) {
        buffer_truncate(&name, 0);
        json_unquote(&name, key);
        struct span other = json_member(b, buffer_span(&name));
        are_in = other.data && (!as_well || as_well(value, other));
    }
    buffer_free(&name);
    return are_in;
}

static bool values_equal(struct span a, struct span b) {
    if (span_equal(a, b)) return true;
    if (json_kind_of(a) != json_kind_of(b)) return false;
    switch (json_kind_of(a)) {
    case JSON_KIND_NUMBER:
        return numbers_equal(a, b);
    case JSON_KIND_STRING:
        return strings_equal(a, b);
    case JSON_KIND_ARRAY:
        return arrays_equal(a, b);
    case JSON_KIND_OBJECT:
        return members_are_in(a, b, values_equal) && members_are_in(b, a, NULL);
    default:
        return false;
    }
}

bool expect_is_met(const struct step *step, struct span answer, struct failure *failure) {
    for (size_t i = 0; i < step->expect_count; i++) {
        const struct expectation *expected = &step->expect[i];
        struct span found = json_path_find(&expected->path, answer);
        if (values_equal(expected->value, found.data ? found : SPAN("null"))) continue;
        return failure_set(failure, FAILURE_UNEXPECTED, "expected %.*s at \"%s\", but found %.*s",
                           SPAN_ARGS(expected->value), expected->path.text ? expected->path.text : "",
                           SPAN_ARGS(found.data ? span_head(found, sizeof failure->message) : SPAN("nothing")));
    }
    return true;
}
