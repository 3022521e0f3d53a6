/* grid.h: a small table, held in memory until it is printed. Cells may be users' text. `{0}` is an empty grid.
 *
 *     grid_row(&grid, TONE_PLAIN);
 *     grid_text(&grid, "endpoint", span_of(name));
 *     grid_number(&grid, "waiting", count);
 *     ...
 *     grid_print(&grid, stdout);
 *
 * Columns stand in the order of their first cells. A row may leave any out. */
#pragma once

#include "cli/shared/terminal.h"

struct grid {
    struct buffer rows; /* A JSON object a line; the last is still open. */
    struct buffer tones;
};

void grid_row(struct grid *grid, enum tone tone);
/* Empty text gives a blank cell, which keeps the column's place. */
void grid_text(struct grid *grid, const char *column, struct span text);
__attribute__((format(printf, 3, 4))) void grid_format(struct grid *grid, const char *column, const char *format, ...);
/* Numbers stand to the right. */
void grid_number(struct grid *grid, const char *column, int64_t number);
void grid_decimal(struct grid *grid, const char *column, double number, int decimals);

/* Prints it to fit the terminal, if it has rows, and leaves it empty. */
void grid_print(struct grid *grid, FILE *out);
