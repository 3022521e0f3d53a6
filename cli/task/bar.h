/* bar.h: a task's progress as one line of text. No I/O. */
#pragma once

#include "common/store/status.h"

/* Appends a line that is narrower than `width` columns, so that it never wraps. */
void bar_draw(const struct task_status *status, int width, struct buffer *line);
