/* request.h: turns a subtask into the URL, headers and body to send. No I/O but reading a secret for the first time. */
#pragma once

#include <curl/curl.h>

#include "worker/http/fetch.h"
#include "worker/http/pager.h"
#include "worker/http/secrets.h"

/* `{0}` is empty. Building one again reuses its memory, so a busy slot allocates nothing. */
struct request {
    const char *method;
    struct buffer url;
    struct curl_slist *headers; /* Ours, not libcurl's. */
    struct span body;           /* SPAN_NONE for none. It may point into the order. */
    struct buffer proxy;
    struct buffer key_password;
    struct buffer credentials; /* Lines to mask beside the secrets: base64 that holds a password. */

    struct buffer header_lines; /* Each ends in a NUL. */
    size_t header_capacity;
    struct buffer built_body;
};

struct request_source {
    const struct fetch_order *order;
    const struct step *step; /* NULL for a listener's delivery. */
    const struct pager *pager;
    struct secrets *secrets;
    uint64_t span_id;
};

/* A failure is `bad_request`. */
bool request_build(struct request *request, const struct request_source *source, struct failure *failure);
/* Frees whatever has grown too large to keep. */
void request_trim(struct request *request);
void request_free(struct request *request);
