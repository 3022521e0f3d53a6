/* error.h: an error is a value that keeps its cause. Each layer adds what only it knows, and the top prints it once. */
#pragma once

#include <stdbool.h>

enum error_kind {
    ERROR_NONE,
    ERROR_INPUT,        /* A flag, file, task or config is wrong. */
    ERROR_NOT_FOUND,    /* No such task, endpoint or version. */
    ERROR_CONFLICT,     /* The request does not fit the present state. */
    ERROR_UNREACHABLE,  /* Redis did not answer. A command may still have run. */
    ERROR_UNTRUSTED,    /* A certificate, a password or a permission was not accepted. */
    ERROR_FULL,         /* Redis is over `maxmemory`. Nothing was written. */
    ERROR_INCOMPATIBLE, /* This program cannot work with that server or its data. */
    ERROR_SYSTEM,       /* Anything else. */
};

struct error {
    enum error_kind kind;
    char message[768]; /* Always valid UTF-8. */
};

/* Both return false, so that a failing function can end in `return error_set(...)`. */
__attribute__((format(printf, 3, 4))) bool error_set(struct error *err, enum error_kind kind, const char *format, ...);
/* Puts "<context>: " before the message. */
__attribute__((format(printf, 2, 3))) bool error_wrap(struct error *err, const char *format, ...);
