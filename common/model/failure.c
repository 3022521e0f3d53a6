#include "common/model/failure.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/utf8.h"
#include "common/json/object.h"

static const char *const CODE_NAMES[FAILURE_CODE_COUNT] = {
    [FAILURE_CONNECT] = "connect",         [FAILURE_TIMEOUT] = "timeout",
    [FAILURE_HTTP_STATUS] = "http_status", [FAILURE_BAD_ANSWER] = "bad_answer",
    [FAILURE_TOO_LARGE] = "too_large",     [FAILURE_UNEXPECTED] = "unexpected",
    [FAILURE_BAD_REQUEST] = "bad_request", [FAILURE_CIRCUIT_OPEN] = "circuit_open",
    [FAILURE_DROPPED] = "dropped",         [FAILURE_DEADLINE] = "deadline",
    [FAILURE_CANCELLED] = "cancelled",     [FAILURE_LOST] = "lost",
};

const char *failure_code_name(enum failure_code code) { return CODE_NAMES[code]; }

bool failure_code_parse(struct span name, enum failure_code *code) {
    for (int i = 0; i < FAILURE_CODE_COUNT; i++) {
        if (!span_is(name, CODE_NAMES[i])) continue;
        *code = (enum failure_code)i;
        return true;
    }
    return false;
}

bool failure_set(struct failure *failure, enum failure_code code, const char *format, ...) {
    char message[sizeof failure->message]; /* The arguments may point into `failure`. */
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    utf8_copy_clean(failure->message, sizeof failure->message, span_of(message));
    failure->code = code;
    failure->status = 0;
    failure->body[0] = '\0';
    return false;
}

void failure_write_json(const struct failure *failure, struct buffer *out) {
    buffer_append_byte(out, '{');
    object_put_text(out, "code", span_of(failure_code_name(failure->code)));
    object_put_text(out, "message", span_of(failure->message));
    if (failure->status) {
        object_put_integer(out, "status", failure->status);
        object_put_text(out, "body", span_of(failure->body));
    }
    object_close(out);
}
