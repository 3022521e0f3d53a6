#include "common/base/file.h"

#include <errno.h>
#include <stdio.h>

enum { CHUNK_BYTES = 64 * 1024 };

bool file_read(const char *path, size_t max_bytes, struct buffer *contents, struct error *err) {
    bool piped = strcmp(path, "-") == 0;
    const char *name = piped ? "standard input" : path;
    FILE *file = piped ? stdin : fopen(path, "rbe");
    if (!file) return error_set(err, ERROR_INPUT, "cannot read %s: %s", name, strerror(errno));

    size_t total = 0;
    for (size_t got = CHUNK_BYTES; got == CHUNK_BYTES && total <= max_bytes; total += got) {
        got = fread(buffer_reserve(contents, CHUNK_BYTES), 1, CHUNK_BYTES, file);
        buffer_advance(contents, got);
    }
    int cause = ferror(file) ? errno : 0;
    if (!piped) fclose(file);
    if (cause) return error_set(err, ERROR_INPUT, "cannot read %s: %s", name, strerror(cause));
    if (total > max_bytes) return error_set(err, ERROR_INPUT, "%s is over the limit of %zu bytes", name, max_bytes);
    return true;
}
