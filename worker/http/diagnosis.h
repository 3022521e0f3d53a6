/* diagnosis.h: says what went wrong with a request, in words that a person can act on. No I/O.
 * Messages name an endpoint by its origin alone, since the rest of a URL may hold a secret. */
#pragma once

#include <curl/curl.h>

#include "common/model/endpoint.h"
#include "worker/http/head.h"
#include "worker/http/health.h"

/* `detail` is libcurl's error buffer. Each returns what the failure says about the endpoint. */
enum health diagnose_transfer(const struct endpoint *endpoint, CURL *easy, CURLcode code, const char *detail,
                              struct failure *failure);
enum health diagnose_timeout(const struct endpoint *endpoint, CURL *easy, size_t received_bytes,
                             struct failure *failure);
/* For any status but a 2xx. */
enum health diagnose_status(const struct head *head, struct failure *failure);
void diagnose_too_large(const struct endpoint *endpoint, const char *what, int pages_before, struct failure *failure);
