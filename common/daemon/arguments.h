/* arguments.h: reads a command line and the environment into tables of flags, for options.c. Main thread only. */
#pragma once

#include "common/daemon/flag.h"

/* The index of the first operand, if only flags of the table precede it. Otherwise -1. */
int arguments_find_operand(const struct flag *flags, int argc, char **argv);
/* Assigns what the command line gives, and then the variables of the flags that it does not give. Either table may be
 * NULL, and `own` hides a name that both have. Moves the operands to the end, and sets `first_operand`. */
bool arguments_read(const struct flag *own, const struct flag *common, int argc, char **argv, int *first_operand,
                    struct error *err);
