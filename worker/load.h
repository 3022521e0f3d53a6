/* load.h: what a worker says about itself with each heartbeat, for `muster stats` and `muster doctor`. */
#pragma once

#include "worker/worker.h"

/* Appends a JSON object: host, pid, version, stopping, open_files_limit, missing_secrets (names), pools (name to
 * {busy, slots, max}) and endpoints (name to slots held, for those that hold any). */
void load_write(const struct worker *worker, struct buffer *out);
/* Looks for the secrets that the config names, warns of those that are missing, and keeps their names for the load. */
void load_check_secrets(struct worker *worker, const struct config *config);
