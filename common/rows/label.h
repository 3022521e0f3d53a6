/* label.h: adds a field to a row, and loses nothing that the row held. Any thread. */
#pragma once

#include "common/base/buffer.h"

/* The field that holds a row which is not an object, wherever an object is needed. */
#define BARE_ROW_FIELD "value"

/* Appends `row` with the JSON value `label` as its last field, `name`. A row that is not an object first becomes
 * {"value": row}. A field that already has the name is renamed, with more underscores before it than any such field. */
void label_row(struct span row, struct span name, struct span label, struct buffer *out);
