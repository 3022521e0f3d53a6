/* subcommands.h: those of `muster endpoint`, each in the file of its name; resume is beside pause. */
#pragma once

int endpoint_list_main(int argc, char **argv);
int endpoint_add_main(int argc, char **argv);
int endpoint_remove_main(int argc, char **argv);
int endpoint_pause_main(int argc, char **argv);
int endpoint_resume_main(int argc, char **argv);
int endpoint_test_main(int argc, char **argv);
int endpoint_sync_main(int argc, char **argv);
