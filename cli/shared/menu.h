/* menu.h: a table of subcommands. It drives the choice among them, the hint for a mistyped one, and --help. */
#pragma once

struct menu_entry {
    const char *name;
    const char *operands; /* May be NULL. */
    const char *summary;
    /* Gets the command line without its own name, and returns the exit status. It may run a menu of its own. */
    int (*run)(int argc, char **argv);
};

struct menu {
    const char *name; /* As typed: "muster config". */
    const char *summary;
    const struct menu_entry *entries; /* Ends with `{0}`. */
    const char *epilogue;             /* Printed after the table. May be NULL. */
};

int menu_run(const struct menu *menu, int argc, char **argv);
