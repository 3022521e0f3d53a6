/* submit.h: admits one task at once, without the list, for the CLI and the HTTP API. Needs a blocking store. */
#pragma once

#include "common/store/store.h"
#include "common/store/submission.h"

struct submit_request {
    struct span text;        /* An id is made for it if it has none. */
    struct span traceparent; /* Used if it is valid and the task gives none. */
    struct config *config;   /* The caller's latest, to save reading it. May be NULL or stale. */
};

/* True if Redis gave a verdict, a refusal included; `verdict->refusal.id` is the task's id, whatever the verdict.
 * Fails with ERROR_NOT_FOUND while Redis holds no config. */
bool submit_task(struct store *store, const struct submit_request *request, struct verdict *verdict, struct error *err);
