/* expect.h: holds an answer to its type's `expect`. No I/O. Any thread. */
#pragma once

#include "common/model/plan.h"

/* Values are compared by what they mean: 1.0 is 1, "\u0041" is "A", the order of members is free, and an absent value
 * is null. A failure is `unexpected`. Its message ends with the value found, which may hold a secret. */
bool expect_is_met(const struct step *step, struct span answer, struct failure *failure);
