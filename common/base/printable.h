/* printable.h: text from outside, made fit for one line of a terminal. */
#pragma once

#include "common/base/buffer.h"

/* Appends `text` with an escape, such as \n or \u001b, for each character that could move the cursor or turn the text
 * around, and U+FFFD for each byte that is not UTF-8. */
void printable_append(struct buffer *out, struct span text);
