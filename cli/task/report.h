/* report.h: a task's status, for people and for scripts. */
#pragma once

#include "cli/shared/invocation.h"
#include "common/store/status.h"

/* The state and the counts in a line, and under it the reason for an `error`. */
void report_summary(FILE *out, struct span id, const struct task_status *status);
/* Appends "code: message" for a failure's JSON, and the start of the response's body if `with_body`. */
void report_failure(struct span failure, bool with_body, struct buffer *out);
/* One line on stdout. */
void report_json(struct span id, const struct task_status *status);
int report_exit_status(const struct task_status *status);

/* Reads the status, and prints it as JSON, or else sums it up on stderr with the first failures.
 * Returns the exit status. */
int report_outcome(struct invocation *call, struct span id, bool as_json);
