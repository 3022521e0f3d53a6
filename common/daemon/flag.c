#include "common/daemon/flag.h"

#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/model/units.h"

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

static bool is_choice(struct span choices, const char *value) {
    for (struct span choice; span_split(&choices, '|', &choice);)
        if (span_is(choice, value)) return true;
    return false;
}

static bool assign_switch(const struct flag *flag, const char *value, struct error *err) {
    *flag->on = !value || is_choice(SPAN("1|true|yes|on"), value);
    return *flag->on || is_choice(SPAN("0|false|no|off"), value) ||
           error_set(err, ERROR_INPUT, "\"%s\" is not 1 or 0", value);
}

static bool assign_number(const struct flag *flag, const char *value, struct error *err) {
    int64_t *number = flag->number;
    if (span_to_integer(span_trim(span_of(value)), number) && *number >= flag->min &&
        (!flag->max || *number <= flag->max))
        return true;
    if (!flag->max)
        return error_set(err, ERROR_INPUT, "\"%s\" is not a whole number of %" PRId64 " or more", value, flag->min);
    return error_set(err, ERROR_INPUT, "\"%s\" is not a whole number from %" PRId64 " to %" PRId64, value, flag->min,
                     flag->max);
}

bool flag_assign(const struct flag *flag, const char *value, struct error *err) {
    if (flag->on) return assign_switch(flag, value, err);
    if (flag->number) return assign_number(flag, value, err);
    if (flag->duration_ms) return duration_parse(span_of(value), flag->duration_ms, err);
    if (strchr(flag->value_name, '|') && !is_choice(span_of(flag->value_name), value))
        return error_set(err, ERROR_INPUT, "\"%s\" is not one of %s", value, flag->value_name);
    if (flag->text)
        *flag->text = value;
    else if (flag->values->count < MAX_FLAG_REPEATS)
        flag->values->items[flag->values->count++] = value;
    else
        return error_set(err, ERROR_INPUT, "it is given more than %d times", MAX_FLAG_REPEATS);
    return true;
}

static int print_form(const struct flag *flag, FILE *out) {
    int width =
        flag->letter ? fprintf(out, "  -%c, --%s", flag->letter, flag->name) : fprintf(out, "  --%s", flag->name);
    if (flag->value_name) width += fprintf(out, flag->implied ? "[=%s]" : " %s", flag->value_name);
    return width;
}

static void print_wrapped(struct span text, int column, FILE *out) {
    bool too_close = column > HELP_COLUMN - 2;
    for (struct span word; span_split(&text, ' ', &word); too_close = false) {
        if (too_close || column + 1 + (int)word.length > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", SPAN_ARGS(word));
    }
    fputc('\n', out);
}

void flags_print(const struct flag *flags, FILE *out) {
    for (const struct flag *flag = flags; flag->name; flag++) {
        struct buffer help = {0};
        buffer_append_text(&help, flag->help);
        if (flag->variable) buffer_printf(&help, " [%s]", flag->variable);
        print_wrapped(buffer_span(&help), print_form(flag, out), out);
        buffer_free(&help);
    }
}
