#include "cli/shared/menu.h"

#include "cli/shared/terminal.h"
#include "common/base/alloc.h"
#include "common/daemon/exit.h"
#include "common/daemon/options.h"
#include "common/model/hint.h"

enum { SUMMARY_COLUMN = 30 };

static void list_entries(const struct menu *menu, struct buffer *out) {
    buffer_append_text(out, "Commands:\n");
    for (const struct menu_entry *entry = menu->entries; entry->name; entry++) {
        char *form = text_format("  %s %s", entry->name, entry->operands ? entry->operands : "");
        buffer_printf(out, "%-*s%s\n", SUMMARY_COLUMN, form, entry->summary);
        free(form);
    }
    buffer_printf(out, "\n'%s COMMAND --help' describes each.\n", menu->name);
}

static int refuse_unknown(const struct menu *menu, const char *typed) {
    struct hint hint = {.typed = span_of(typed)};
    for (const struct menu_entry *entry = menu->entries; entry->name; entry++) hint_offer(&hint, entry->name);
    if (strstr(typed, "://")) /* It may hold a password. */
        terminal_line(stderr, TONE_PLAIN, "%s: unexpected URL; Redis's goes after --redis", menu->name);
    else
        terminal_line(stderr, TONE_PLAIN, "%s: unknown command \"%s\"%s", menu->name, typed, hint_format(hint).text);
    fprintf(stderr, "Try '%s --help'.\n", menu->name);
    return EXIT_USAGE;
}

/* With no command named, what is left is --help, --version or a mistake. */
static int explain(const struct menu *menu, int argc, char **argv) {
    static struct buffer details; /* Static, since options_parse may exit. */
    list_entries(menu, &details);
    size_t list_length = details.length;
    if (menu->epilogue) buffer_printf(&details, "\n%s", menu->epilogue);
    const struct usage usage = {
        .name = menu->name, .operands = "COMMAND", .summary = menu->summary, .details = buffer_text(&details)};
    struct options options = options_parse(&usage, argc, argv);
    options_free(&options);
    fprintf(stderr, "%s: missing COMMAND\n\n%.*s", menu->name, (int)list_length, buffer_text(&details));
    return EXIT_USAGE;
}

int menu_run(const struct menu *menu, int argc, char **argv) {
    const char *typed = options_take_subcommand(&argc, argv);
    if (typed && strcmp(typed, "help") == 0) {
        static char help_flag[] = "--help";
        argv[argc++] = help_flag; /* In the place that taking "help" has freed. */
        typed = options_take_subcommand(&argc, argv);
    }
    if (!typed) return explain(menu, argc, argv);
    for (const struct menu_entry *entry = menu->entries; entry->name; entry++)
        if (strcmp(entry->name, typed) == 0) return entry->run(argc, argv);
    return refuse_unknown(menu, typed);
}
