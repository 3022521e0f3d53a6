/* attempts.h: a subtask's requests: a permit for each, and after each the choice between another page, a retry and an
 * outcome. subtask.h draws the phases. Loop thread only. */
#pragma once

#include "worker/subtask.h"

/* Makes the first request, on the permit that came with the claim. It ends in subtask_finish or subtask_fail. */
void attempts_begin(struct subtask *subtask);
/* The site's gate may have permits for the subtasks that await one. */
void attempts_use_permits(struct site *site);
/* Ends its use of a permit, or its wait for one. The caller gives it an outcome. */
void attempts_stop(struct subtask *subtask);
