#include "common/engine/trouble.h"

#include "common/base/log.h"

void trouble_note(struct trouble *trouble, const char *what, const struct error *failure) {
    if (failure->kind == ERROR_UNREACHABLE || failure->kind == trouble->kind) return;
    trouble->kind = failure->kind;
    log_warning("cannot %s, and will keep trying: %s", what, failure->message);
}

void trouble_clear(struct trouble *trouble, const char *what) {
    if (trouble->kind != ERROR_NONE) log_info("can %s again", what);
    trouble->kind = ERROR_NONE;
}
