/* table.h: rows as aligned columns for a terminal. A cell is one line, and nothing in it can move the cursor or turn
 * the text around. One thread at a time. */
#pragma once

#include "common/rows/columns.h"

struct table;

/* With a `terminal_width` of 0, only very long cells are cut. */
struct table *table_open(int terminal_width);
/* Accepts NULL. */
void table_close(struct table *table);

/* Widens the columns for their present row. */
void table_measure_row(struct table *table, struct columns *columns);
/* Call once every row is measured. It narrows the widest columns until the table fits. */
void table_write_header(struct table *table, struct columns *columns, struct buffer *out);
void table_write_row(struct table *table, const struct columns *columns, struct buffer *out);
