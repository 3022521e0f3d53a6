#include "common/daemon/exit.h"

#include "common/base/log.h"

int exit_status_of(const struct error *err) {
    switch (err->kind) {
    case ERROR_NONE:
        return EXIT_DONE;
    case ERROR_INPUT:
    case ERROR_CONFLICT:
    case ERROR_INCOMPATIBLE:
        return EXIT_USAGE;
    case ERROR_UNREACHABLE:
    case ERROR_UNTRUSTED:
    case ERROR_FULL:
        return EXIT_NO_REDIS;
    case ERROR_NOT_FOUND:
    case ERROR_SYSTEM:
        break;
    }
    return EXIT_FAILED;
}

int exit_report(const struct error *err) {
    log_error("%s", err->message);
    return exit_status_of(err);
}
