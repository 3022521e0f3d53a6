/* terminal.h: writing for people. Colour goes only to a terminal, and not when NO_COLOR is set. */
#pragma once

#include <stdio.h>

#include "common/base/buffer.h"

enum tone { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_GOOD, TONE_WARNING, TONE_BAD };

/* In columns; 0 if `out` is not a terminal. */
int terminal_width(FILE *out);
/* Whether `out` is a terminal on which a line can be drawn again. */
bool terminal_is_capable(FILE *out);

/* Writes text that is already safe to show. */
void terminal_write(FILE *out, enum tone tone, struct span text);
/* Prints part of a line, and a whole line. The arguments may be users' text: whatever in the result could move the
 * cursor is escaped, a newline included. */
__attribute__((format(printf, 3, 4))) void terminal_print(FILE *out, enum tone tone, const char *format, ...);
__attribute__((format(printf, 3, 4))) void terminal_line(FILE *out, enum tone tone, const char *format, ...);

/* For --json: closes the object, prints it as a line on stdout, and frees it. */
void terminal_print_object(struct buffer *object);

/* The two arguments of a "%lld thing%s". */
#define PLURAL_ARGS(count) (long long)(count), (count) == 1 ? "" : "s"
