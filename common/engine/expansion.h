/* expansion.h: the chore that makes each row of a settled step an item of the next. On a crew thread. */
#pragma once

#include "common/engine/shift.h"

/* Fails with ERROR_INPUT if the task would pass its limit of subtasks or of bytes in items. */
bool expansion_run(const struct shift *shift, struct error *err);
