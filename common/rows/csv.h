/* csv.h: CSV that a spreadsheet opens as it is: UTF-8 with a BOM, CRLF, and no text that it would run. Any thread. */
#pragma once

#include "common/rows/columns.h"

void csv_write_header(const struct columns *columns, struct buffer *out);
/* Appends the columns' present row. `scratch` is overwritten. */
void csv_write_row(const struct columns *columns, struct buffer *scratch, struct buffer *out);
