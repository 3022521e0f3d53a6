#include "tests/unit/test.h"

#include "common/base/alloc.h"
#include "common/daemon/arguments.h"
#include "common/daemon/options.h"

#define WORDS(...) ((char *[]){"muster", __VA_ARGS__, NULL})

struct values {
    bool json;
    const char *format;
    int64_t limit, wait_ms;
    struct flag_values tags;
    struct error err;
};

static int count_of(char **argv) {
    int argc = 0;
    while (argv[argc]) argc++;
    return argc;
}

static struct values read_words(char **argv) {
    struct values values = {.format = "json"};
    struct flag flags[] = {
        {.name = "json", .letter = 'j', .on = &values.json},
        {.name = "format", .value_name = "json|csv", .text = &values.format},
        {.name = "limit",
         .letter = 'n',
         .value_name = "N",
         .variable = "TEST_LIMIT",
         .number = &values.limit,
         .max = 9},
        {.name = "wait", .value_name = "TIME", .implied = "1m", .duration_ms = &values.wait_ms},
        {.name = "tag", .value_name = "TAG", .values = &values.tags},
        {0},
    };
    int first_operand;
    if (arguments_read(flags, NULL, count_of(argv), argv, &first_operand, &values.err)) values.err.kind = ERROR_NONE;
    return values;
}

TEST(each_kind_of_flag_fills_its_target) {
    struct values values = read_words(WORDS("-jn3", "id", "--format", "csv", "--wait", "--tag=a", "--tag", "--b"));
    assert_int_equal(values.err.kind, ERROR_NONE);
    assert_true(values.json);
    assert_int_equal(values.limit, 3);
    assert_string_equal(values.format, "csv");
    assert_int_equal(values.wait_ms, 60000);
    assert_int_equal(values.tags.count, 2);
    assert_string_equal(values.tags.items[1], "--b");
    assert_int_equal(read_words(WORDS("--wait=250ms")).wait_ms, 250);
}

TEST(a_flag_overrides_its_variable_even_a_bad_one) {
    setenv("TEST_LIMIT", "4", 1);
    assert_int_equal(read_words(WORDS("id")).limit, 4);
    setenv("TEST_LIMIT", "many", 1);
    assert_int_equal(read_words(WORDS("--limit", "5")).err.kind, ERROR_NONE);
    struct values values = read_words(WORDS("id"));
    assert_contains(values.err.message, "TEST_LIMIT: \"many\"");
    unsetenv("TEST_LIMIT");
}

TEST(bad_usage_names_the_flag) {
    static char *const cases[][2] = {
        {"--fromat=hush", "unknown flag --fromat; did you mean --format?"},
        {"--lim=3", "unknown flag --lim; did you mean --limit?"},
        {"-x", "unknown flag -x"},
        {"--limit", "--limit needs a value: N"},
        {"--limit=10", "--limit: \"10\" is not a whole number from 0 to 9"},
        {"--format=xml", "--format: \"xml\" is not one of json|csv"},
        {"--json=1", "--json takes no value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct values values = read_words(WORDS(cases[i][0]));
        assert_string_equal(values.err.message, cases[i][1]);
    }
}

TEST(common_flags_may_stand_around_subcommands) {
    char **argv = WORDS("--namespace", "config", "config", "--shards=2", "apply", "file", "--redis", "redis://a");
    int argc = count_of(argv);
    assert_string_equal(options_take_subcommand(&argc, argv), "config");
    assert_string_equal(options_take_subcommand(&argc, argv), "apply");

    struct options options = options_parse(&(struct usage){.name = "muster", .max_operands = 1}, argc, argv);
    assert_string_equal(options.address.namespace_name, "config");
    assert_int_equal(options.address.shards, 2);
    assert_true(options.redis_named);
    assert_int_equal(options.operand_count, 1);
    assert_string_equal(options.operands[0], "file");

    options_export(&options, NULL);
    assert_string_equal(getenv("MUSTER_SHARDS"), "2");
    assert_string_equal(getenv("MUSTER_REDIS"), "redis://a");
    options_free(&options);
}
