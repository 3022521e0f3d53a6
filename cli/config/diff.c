/* muster config diff */
#include "cli/config/changes.h"
#include "cli/config/source.h"
#include "cli/config/subcommands.h"

struct pair {
    struct config *before, *after;
};

static bool read_pair(struct invocation *call, struct pair *pair) {
    const char *first = invocation_operand(call, 0), *second = invocation_operand(call, 1);
    if (second) return (pair->before = source_read(call, first)) && (pair->after = source_read(call, second));

    int64_t current, named = 0;
    if (!source_current_version(call, &current)) return false;
    if (first && !source_is_version(first, &named))
        return (pair->before = source_read_version(call, current)) && (pair->after = source_read(call, first));
    int64_t earlier = first ? named : current - 1;
    if (earlier && !(pair->before = source_read_version(call, earlier))) return false;
    return (pair->after = source_read_version(call, current)) != NULL;
}

static void print_changes(const struct pair *pair, bool as_json) {
    struct changes changes = changes_between(pair->before, pair->after);
    if (as_json) {
        struct buffer json = {0};
        changes_write_json(&changes, &json);
        puts(buffer_text(&json));
        buffer_free(&json);
    } else {
        changes_print(&changes, stdout);
        if (!changes.count) fputs("No difference.\n", stderr);
    }
    changes_free(&changes);
}

static int diff(struct invocation *call, void *as_json) {
    struct pair pair = {0};
    bool good = read_pair(call, &pair);
    if (good) print_changes(&pair, *(bool *)as_json);
    config_release(pair.before);
    config_release(pair.after);
    return good ? EXIT_DONE : invocation_fail(call);
}

int config_diff_main(int argc, char **argv) {
    bool as_json = false;
    const struct flag flags[] = {{.name = "json", .on = &as_json, .help = "Print a JSON array of changes."}, {0}};
    const struct usage usage = {
        .name = "muster config diff",
        .operands = "[FILE|N [FILE|N]]",
        .max_operands = 2,
        .summary = "Lists the endpoints, types and settings that were added (+), removed (-) or changed (~).",
        .details = "Examples:\n"
                   "  muster config diff               what the latest version changed\n"
                   "  muster config diff muster.json   what applying this file would change\n"
                   "  muster config diff 3             what has changed since version 3\n"
                   "  muster config diff 3 5           from version 3 to version 5; either may be a file\n",
        .flags = flags,
    };
    return invocation_run(&usage, argc, argv, diff, &as_json);
}
