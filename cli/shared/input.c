#include "cli/shared/input.h"

#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/json/scan.h"

const char *input_name(const char *path) { return strcmp(path, "-") == 0 ? "standard input" : path; }

bool input_read(const char *path, size_t max_bytes, struct buffer *contents, struct span *text, struct error *err) {
    if (!file_read(path, max_bytes, contents, err)) return false;
    *text = utf8_skip_bom(buffer_span(contents));
    if (span_starts_with(*text, SPAN("\xff\xfe")) || span_starts_with(*text, SPAN("\xfe\xff")))
        return error_set(err, ERROR_INPUT, "%s is UTF-16; save it as UTF-8, or pass it through `iconv -f UTF-16`",
                         input_name(path));
    if (memchr(text->data, '\0', text->length))
        return error_set(err, ERROR_INPUT, "%s holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8 text",
                         input_name(path));
    return true;
}

bool input_check_flag(const char *name, const char *typed, struct span *value, struct error *err) {
    return json_check(span_of(typed), value, err) ||
           error_wrap(err, "--%s takes JSON, in single quotes for the shell", name);
}
