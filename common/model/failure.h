/* failure.h: why an attempt or a subtask failed, as users read it in `<id>:info`. */
#pragma once

#include "common/base/buffer.h"

enum failure_code {
    FAILURE_CONNECT,
    FAILURE_TIMEOUT,
    FAILURE_HTTP_STATUS,
    FAILURE_BAD_ANSWER,
    FAILURE_TOO_LARGE,
    FAILURE_UNEXPECTED,
    FAILURE_BAD_REQUEST,
    FAILURE_CIRCUIT_OPEN,
    FAILURE_DROPPED,
    FAILURE_DEADLINE,
    FAILURE_CANCELLED,
    FAILURE_LOST,
    FAILURE_CODE_COUNT,
};

/* Both texts are valid UTF-8 and hold no secret. */
struct failure {
    enum failure_code code;
    int status; /* 0 when there was no HTTP response. */
    char message[512];
    char body[512]; /* The start of the response's body, or empty. */
};

const char *failure_code_name(enum failure_code code);
bool failure_code_parse(struct span name, enum failure_code *code);
/* Clears `status` and `body`. Returns false, as error_set does. */
__attribute__((format(printf, 3, 4))) bool failure_set(struct failure *failure, enum failure_code code,
                                                       const char *format, ...);
/* Appends {"code":...,"message":...}, with "status" and "body" where there was a response. */
void failure_write_json(const struct failure *failure, struct buffer *out);
