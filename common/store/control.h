/* control.h: cancelling and retrying a task. Needs a blocking store. Both fail with ERROR_NOT_FOUND for no such task.
 */
#pragma once

#include "common/store/store.h"

/* Changes nothing in a task that is closing or final. `is_awaited` is set if there is no such task yet, but it may be
 * among the submissions that wait: it is then cancelled as it is admitted. */
bool control_cancel(struct store *store, struct span id, bool *is_awaited, struct error *err);
/* Fails with ERROR_CONFLICT unless the task is final and has run. */
bool control_retry(struct store *store, struct span id, struct error *err);
