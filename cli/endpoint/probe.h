/* probe.h: has muster-worker make one call, so that it is made and judged by the very code that runs subtasks. */
#pragma once

#include "common/model/config.h"

/* Appends the JSON report that worker/probe.h describes. */
bool probe_by_worker(const struct config *config, struct span task, struct buffer *report, struct error *err);
