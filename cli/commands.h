/* commands.h: the subcommands of `muster`, each in the file or folder of its name. See menu_entry for the contract. */
#pragma once

int result_main(int argc, char **argv);
