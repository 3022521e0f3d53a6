/* probe.h: one request, made as a worker would make it, for `muster endpoint test`. It uses no Redis and no limits. */
#pragma once

/* Reads {"config": ..., "task": ...} on stdin, and makes the first request of the task's first subtask. Prints a JSON
 * report: `endpoint`, `type`, `method`, `ok` and `duration_ms`; then `rows`, `bytes` and `answer` (its start), or
 * `more_pages`, or `error`, `retried` and `retry_after_ms`. Returns the exit status, which is 0 if there is a report.
 */
int probe_run(void);
