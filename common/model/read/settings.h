/* settings.h: reads the settings that `defaults`, endpoints and listeners share, over those already in `endpoint`. */
#pragma once

#include "common/model/endpoint.h"
#include "common/model/read/field.h"

#define CONNECTION_FIELDS "headers", "auth", "tls", "proxy", "http_version", "timeout", "connect_timeout", "max_answer"
#define PACING_FIELDS "retries", "backoff", "retry_on", "concurrency", "rate"
/* A listener has none of these. */
#define ENDPOINT_ONLY_FIELDS "pool", "charset", "breaker", "when_down", "retry_budget"

/* Sets what an endpoint gets when the config says nothing. */
void settings_reset(struct endpoint *endpoint);
/* CONNECTION_FIELDS and `charset`: how to reach it. */
bool read_connection(const struct object *object, struct endpoint *endpoint);
/* PACING_FIELDS, `breaker`, `when_down` and `retry_budget`: how hard to press it. */
bool read_pacing(const struct object *object, struct endpoint *endpoint);
