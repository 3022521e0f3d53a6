#include "common/base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_abort(void *memory) {
    if (memory) return memory;
    fputs("out of memory\n", stderr);
    abort();
}

void *alloc_zeroed(size_t count, size_t size) { return or_abort(calloc(count ? count : 1, size)); }

void *alloc_resize(void *array, size_t count, size_t size) {
    return or_abort(reallocarray(array, count ? count : 1, size));
}

char *text_copy(const char *text) { return or_abort(strdup(text)); }

char *text_format(const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0) text = NULL;
    va_end(args);
    return or_abort(text);
}
