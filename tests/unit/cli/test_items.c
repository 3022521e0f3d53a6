#include "cli/submit/items.h"
#include "common/base/alloc.h"
#include "tests/unit/test.h"

static bool read_items(const char *text, struct buffer *array, struct error *err) {
    struct items_guess guess;
    return items_guess_format(span_of(text), &guess, err) && items_convert(span_of(text), guess.format, array, err);
}

TEST(a_file_gives_the_same_items_however_it_was_saved) {
    static const char *const cases[][2] = {
        {"a\nb\n", "[\"a\",\"b\"]"},
        {"a\r\n\r\n b \t\r\n", "[\"a\",\"b\"]"},
        {"a\rb", "[\"a\",\"b\"]"},
        {"a\n\xef\xbb\xbf"
         "b",
         "[\"a\",\"b\"]"},
        {"\"a\"\n\"b\"\n", "[\"a\",\"b\"]"},
        {"x\n007\n1e5\ntrue\nnull\n[1] note", "[\"x\",\"007\",\"1e5\",\"true\",\"null\",\"[1] note\"]"},
        {"1\n2\n", "[\"1\",\"2\"]"},
        {"\"Hi\"\nsay \"hi\" \\o/", "[\"\\\"Hi\\\"\",\"say \\\"hi\\\" \\\\o/\"]"},
        {"\n[19.990, 12345678901234567890]\r\n", "[19.990, 12345678901234567890]"},
        {"[\n[1],\n[2]\n]", "[\n[1],\n[2]\n]"},
        {"[]", "[]"},
        {"[1,2]\n[3]\n", "[[1,2],[3]]"},
        {"{\"b\": 1.0, \"a\": []}\r\n\r\n7\r\n", "[{\"b\": 1.0, \"a\": []},7]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer array = {0};
        struct error err;
        assert_true(read_items(cases[i][0], &array, &err));
        assert_string_equal(buffer_text(&array), cases[i][1]);
        buffer_free(&array);
    }
}

TEST(a_broken_or_ambiguous_file_is_refused_with_its_line) {
    static const char *const cases[][2] = {
        {" \r\n", "it is empty"},
        {"{\"a\":1}\r\n\r\n{\"a\":}\r\n", "line 3, column 6"},
        {"[1,\n2,\n]", "line 3"},
        {"[urgent] call back\nlater", "line 1"},
        {"Export of Monday\n{\"a\":1}", "line 2 looks like JSON"},
        {"```json\n[1, 2]\n```\n", "line 2 looks like JSON"},
        {"// exported\n[\n  \"a\"\n]\n", "line 2 looks like JSON"},
        {"{\n  \"a\": 1\n}\n", "jq -c"},
        {"fine\ncaf\xe9\n", "line 2 is not UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer array = {0};
        struct error err;
        assert_false(read_items(cases[i][0], &array, &err));
        if (!strstr(err.message, cases[i][1])) fail_msg("\"%s\" lacks \"%s\"", err.message, cases[i][1]);
        buffer_free(&array);
    }
}
