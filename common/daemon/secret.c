#include "common/daemon/secret.h"

#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/base/utf8.h"

enum { MAX_SECRET_BYTES = 64 * 1024 };

static struct span without_line_ends(struct span text) {
    while (text.length && (text.data[text.length - 1] == '\n' || text.data[text.length - 1] == '\r')) text.length--;
    return text;
}

bool secret_read_file(const char *path, struct buffer *value, struct error *err) {
    struct buffer contents = {0};
    bool read = file_read(path, MAX_SECRET_BYTES, &contents, err);
    if (read) buffer_append(value, without_line_ends(utf8_skip_bom(buffer_span(&contents))));
    buffer_free(&contents);
    return read;
}

bool secret_read_credential(const char *name, struct buffer *value, struct error *err) {
    const char *directory = getenv("CREDENTIALS_DIRECTORY");
    bool plain_name = name[0] && name[0] != '.' && !strchr(name, '/');
    char *path = directory && directory[0] && plain_name ? text_format("%s/%s", directory, name) : NULL;
    bool read = path && access(path, F_OK) == 0
                    ? secret_read_file(path, value, err)
                    : error_set(err, ERROR_NOT_FOUND, "there is no systemd credential %s", name);
    free(path);
    return read;
}

static bool read_any_credential(const char *name, struct buffer *value, struct error *err) {
    static const char *const prefixes[] = {"", "MUSTER_SECRET_", "secret_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        char *credential = text_format("%s%s", prefixes[i], name);
        bool read = secret_read_credential(credential, value, err);
        free(credential);
        if (read || err->kind != ERROR_NOT_FOUND) return read;
    }
    return error_set(err, ERROR_NOT_FOUND,
                     "the secret %s is missing: give the worker MUSTER_SECRET_%s, or a systemd credential %s", name,
                     name, name);
}

bool secret_read(const char *name, struct buffer *value, struct error *err) {
    char *variable = text_format("MUSTER_SECRET_%s", name);
    const char *text = getenv(variable);
    free(variable);
    if (text) {
        buffer_append(value, without_line_ends(span_of(text)));
        return true;
    }
    /* Muster's own credentials, such as redis-password, are not for sending to endpoints. */
    if (span_starts_with(span_of(name), SPAN("redis-")))
        return error_set(err, ERROR_NOT_FOUND, "the secret %s is missing: that name is reserved", name);
    return read_any_credential(name, value, err);
}
