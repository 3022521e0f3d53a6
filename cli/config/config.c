/* muster config */
#include <stddef.h>

#include "cli/commands.h"
#include "cli/config/subcommands.h"
#include "cli/shared/menu.h"

static const struct menu_entry COMMANDS[] = {
    {"check", "FILE", "Check a config file. Needs no Redis.", config_check_main},
    {"show", "[N]", "Print the current config, or version N.", config_show_main},
    {"apply", "FILE", "Make a file the fleet's config.", config_apply_main},
    {"diff", "[FILE|N [FILE|N]]", "Say what differs between two configs.", config_diff_main},
    {"history", NULL, "List the versions that Redis keeps.", config_history_main},
    {"rollback", "[N]", "Go back to the version before, or to version N.", config_rollback_main},
    {0},
};

int config_main(int argc, char **argv) {
    const struct menu menu = {
        .name = "muster config",
        .summary = "Checks, shows and changes the fleet's config, which Redis keeps in numbered versions.",
        .entries = COMMANDS,
    };
    return menu_run(&menu, argc, argv);
}
