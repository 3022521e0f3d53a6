#include "common/base/alloc.h"
#include "common/json/scan.h"
#include "common/rows/columns.h"
#include "common/rows/output.h"
#include "tests/unit/test.h"

#define BOM "\xef\xbb\xbf"

/* `rows` is a JSON array. */
static void expect_output(enum output_format format, int width, const char *rows, const char *expected) {
    struct output *output = output_open(format, width);
    struct buffer out = {0};
    struct error err;
    struct span row;
    for (struct json_walk walk = json_walk_into(span_of(rows)); json_next_element(&walk, &row);)
        if (output_needs_survey(output)) assert_true(output_survey(output, row, &err));
    output_begin(output, &out);
    for (struct json_walk walk = json_walk_into(span_of(rows)); json_next_element(&walk, &row);)
        output_row(output, row, &out);
    output_end(output, &out);
    assert_string_equal(buffer_text(&out), expected);
    buffer_free(&out);
    output_close(output);
}

TEST(json_and_ndjson_carry_rows_as_written) {
    expect_output(OUTPUT_JSON, 0, "[1.50,{\"a\": []}]", "[\n1.50,\n{\"a\": []}\n]\n");
    expect_output(OUTPUT_NDJSON, 0, "[1.50,{\"a\": []}]", "1.50\n{\"a\": []}\n");
}

TEST(no_rows_is_valid_output) {
    expect_output(OUTPUT_JSON, 0, "[]", "[]\n");
    expect_output(OUTPUT_NDJSON, 0, "[]", "");
    expect_output(OUTPUT_CSV, 0, "[]", BOM);
    expect_output(OUTPUT_TABLE, 80, "[]", "");
}

TEST(csv_has_the_union_of_the_fields) {
    expect_output(OUTPUT_CSV, 0, "[{\"a\":1,\"城\":\"北京\"},{\"c\":[1, {}],\"\\u0061\":true,\"城\":null},\"bare\"]",
                  BOM "a,城,c,value\r\n1,北京,,\r\ntrue,,\"[1,{}]\",\r\n,,,bare\r\n");
}

TEST(csv_quotes_what_would_break_or_change_a_cell) {
    expect_output(
        OUTPUT_CSV, 0, "[\"a\\\"b\",\"a\\nb\",\"a;=1\",\" a\",\"\",\"007\",\"a\\u0000\",null]",
        BOM
        "value\r\n\"a\"\"b\"\r\n\"a\nb\"\r\n\"a;=1\"\r\n\" a\"\r\n\"\"\r\n\"007\"\r\n\"a\xef\xbf\xbd\"\r\n\"\"\r\n");
}

TEST(csv_keeps_formulas_as_text_and_numbers_as_numbers) {
    expect_output(OUTPUT_CSV, 0, "[{\"=h\":\"=1+1\"},{\"=h\":\"@a\"},{\"=h\":\"-5\"},{\"=h\":\" +a\"},{\"=h\":-5.50}]",
                  BOM "'=h\r\n'=1+1\r\n'@a\r\n\"'-5\"\r\n\"' +a\"\r\n-5.50\r\n");
}

TEST(too_many_fields_for_a_spreadsheet_are_refused) {
    struct buffer row = {0};
    for (int i = 0; i <= MAX_COLUMNS; i++) buffer_printf(&row, "%c\"%d\":0", i ? ',' : '{', i);
    buffer_append_byte(&row, '}');
    struct output *output = output_open(OUTPUT_CSV, 0);
    struct error err;
    assert_false(output_survey(output, buffer_span(&row), &err));
    assert_contains(err.message, "at most 16384");
    output_close(output);
    buffer_free(&row);
}

TEST(a_table_aligns_wide_characters_and_numbers) {
    expect_output(OUTPUT_TABLE, 80, "[{\"city\":\"北京市\",\"n\":5},{\"city\":\"Ye\\u0301\",\"n\":120},{\"n\":null}]",
                  "city      n\n"
                  "------  ---\n"
                  "北京市    5\n"
                  "Ye\xcc\x81      120\n"
                  "\n");
}

TEST(a_table_shows_control_characters_instead_of_obeying_them) {
    expect_output(OUTPUT_TABLE, 80, "[{\"\\r\":\"\\u001b[2J\\n\\u009b\\u202e\"}]",
                  "\\r\n-----------------------\n\\u001b[2J\\n\\u009b\\u202e\n");
}

TEST(a_table_cuts_text_but_not_numbers_to_fit) {
    expect_output(OUTPUT_TABLE, 24, "[{\"a\":\"一二三四五六七八九十\",\"b\":123456789012}]",
                  "a                      b\n"
                  "----------  ------------\n"
                  "一二三四…   123456789012\n");
}

TEST(formats_are_named_in_any_case) {
    enum output_format format;
    assert_true(output_format_parse(SPAN("CSV"), &format));
    assert_int_equal(format, OUTPUT_CSV);
    assert_false(output_format_parse(SPAN("js"), &format));
}
