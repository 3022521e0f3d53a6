/* advice.h: says in plain words what holds work back, and what to change. Pure. */
#pragma once

#include "common/engine/stats/stats.h"

enum { ADVICE_MAX_LINES = 20 };

/* Appends a line for each finding, the widest trouble first, and nothing if all is well. Past ADVICE_MAX_LINES, one
 * more line counts the rest. Names and messages in it are users' text. */
void advice_write(const struct stats *stats, struct buffer *out);
