#include "common/daemon/arguments.h"

#include <assert.h>
#include <getopt.h>
#include <stdlib.h>

#include "common/model/hint.h"

enum { MAX_FLAGS = 64, FIRST_LONG_CODE = 256 };

struct parser {
    const struct flag *flags[MAX_FLAGS];
    bool given[MAX_FLAGS];
    int count;
    struct option options[MAX_FLAGS + 1];
    char letters[3 * MAX_FLAGS + 3];
};

static void add_flags(struct parser *parser, const struct flag *flags) {
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        assert(parser->count < MAX_FLAGS);
        int argument = flag->implied ? optional_argument : required_argument;
        if (!flag->value_name) argument = no_argument;
        parser->options[parser->count] = (struct option){flag->name, argument, NULL, FIRST_LONG_CODE + parser->count};
        parser->flags[parser->count++] = flag;
        if (!flag->letter) continue;
        char *end = strchr(parser->letters, '\0');
        *end = flag->letter;
        memset(end + 1, ':', (size_t)argument); /* One for a required value, two for an optional one. */
    }
}

static int index_of(const struct parser *parser, int code) {
    if (code >= FIRST_LONG_CODE) return code - FIRST_LONG_CODE;
    for (int i = 0; i < parser->count; i++)
        if (code && parser->flags[i]->letter == code) return i;
    return -1;
}

static void restart_getopt(void) {
    optind = 0;
    opterr = 0;
}

int arguments_find_operand(const struct flag *flags, int argc, char **argv) {
    struct parser parser = {.letters = "+:"};
    add_flags(&parser, flags);
    restart_getopt();
    for (int code; (code = getopt_long(argc, argv, parser.letters, parser.options, NULL)) != -1;)
        if (index_of(&parser, code) < 0) return -1;
    return optind < argc ? optind : -1;
}

/* The name in "--name=value". The value is never shown: it may be a password. */
static struct span name_in(const char *word) { return (struct span){word + 2, strcspn(word + 2, "=")}; }

static bool refuse_unknown(const struct parser *parser, struct span name, struct error *err) {
    struct hint hint = {.typed = name};
    for (int i = 0; i < parser->count; i++) hint_offer(&hint, parser->flags[i]->name);
    for (int i = 0; i < parser->count && !hint.nearest; i++)
        if (span_starts_with(span_of(parser->flags[i]->name), name)) hint.nearest = parser->flags[i]->name;
    if (!hint.nearest) return error_set(err, ERROR_INPUT, "unknown flag --%.*s", SPAN_ARGS(name));
    return error_set(err, ERROR_INPUT, "unknown flag --%.*s; did you mean --%s?", SPAN_ARGS(name), hint.nearest);
}

static bool refuse(const struct parser *parser, int code, const char *word, struct error *err) {
    int index = index_of(parser, optopt);
    if (index < 0 && optopt) return error_set(err, ERROR_INPUT, "unknown flag -%c", optopt);
    if (index < 0) return refuse_unknown(parser, name_in(word), err);
    const struct flag *flag = parser->flags[index];
    if (code == ':') return error_set(err, ERROR_INPUT, "--%s needs a value: %s", flag->name, flag->value_name);
    return error_set(err, ERROR_INPUT, "--%s takes no value", flag->name);
}

static bool read_flags(struct parser *parser, int argc, char **argv, struct error *err) {
    restart_getopt();
    for (int code; (code = getopt_long(argc, argv, parser->letters, parser->options, NULL)) != -1;) {
        int index = index_of(parser, code);
        if (index < 0) return refuse(parser, code, argv[optind - 1], err);
        const struct flag *flag = parser->flags[index];
        /* getopt_long takes abbreviations, which would turn a typo into another flag and break as flags are added. */
        const char *word = argv[optarg == argv[optind - 1] ? optind - 2 : optind - 1];
        if (code >= FIRST_LONG_CODE && !span_is(name_in(word), flag->name))
            return refuse_unknown(parser, name_in(word), err);
        parser->given[index] = true;
        if (!flag_assign(flag, optarg ? optarg : flag->implied, err)) return error_wrap(err, "--%s", flag->name);
    }
    return true;
}

static bool read_variables(const struct parser *parser, struct error *err) {
    for (int i = 0; i < parser->count; i++) {
        const struct flag *flag = parser->flags[i];
        const char *value = flag->variable && !parser->given[i] ? getenv(flag->variable) : NULL;
        if (value && value[0] && !flag_assign(flag, value, err)) return error_wrap(err, "%s", flag->variable);
    }
    return true;
}

bool arguments_read(const struct flag *own, const struct flag *common, int argc, char **argv, int *first_operand,
                    struct error *err) {
    struct parser parser = {.letters = ":"};
    add_flags(&parser, own);
    add_flags(&parser, common);
    if (!read_flags(&parser, argc, argv, err)) return false;
    *first_operand = optind;
    return read_variables(&parser, err);
}
