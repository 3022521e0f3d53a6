/* subcommands.h: those of `muster config`, each in the file of its name. */
#pragma once

int config_check_main(int argc, char **argv);
int config_show_main(int argc, char **argv);
int config_apply_main(int argc, char **argv);
int config_diff_main(int argc, char **argv);
int config_history_main(int argc, char **argv);
int config_rollback_main(int argc, char **argv);
