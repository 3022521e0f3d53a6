#include "worker/http/head.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

#include "common/base/bounds.h"
#include "common/base/utf8.h"

enum { LINKS_MAX_BYTES = 256 << 10 };

static void read_status_line(struct head *head, struct span line) {
    struct span version = SPAN_NONE;
    int64_t status = 0;
    head_clear(head);
    span_split(&line, ' ', &version);
    head->is_multiplexed = !span_starts_with(version, SPAN("HTTP/1"));
    if (span_to_integer(span_head(span_trim(line), 3), &status)) head->status = (int)status;
}

static void read_encoding(struct head *head, struct span value) {
    if (value.length == 0 || span_is_like(value, "identity") || span_is_like(value, "none")) return;
    if (span_is_like(value, "utf-8")) return; /* A common mix-up with the charset. */
    bool is_first = head->compression == COMPRESSION_NONE;
    utf8_copy_clean(head->content_encoding, sizeof head->content_encoding, value);
    if (is_first && (span_is_like(value, "gzip") || span_is_like(value, "x-gzip")))
        head->compression = COMPRESSION_GZIP;
    else if (is_first && span_is_like(value, "deflate"))
        head->compression = COMPRESSION_DEFLATE;
    else
        head->compression = COMPRESSION_UNKNOWN;
}

static bool is_charset_byte(char byte) { return isalnum((unsigned char)byte) || (byte && strchr("-_.:", byte)); }

static void read_content_type(struct head *head, struct span value) {
    for (struct span parameter, name; span_split(&value, ';', &parameter);) {
        if (!span_split(&parameter, '=', &name) || !span_is_like(span_trim(name), "charset")) continue;
        struct span charset = span_trim(parameter);
        if (charset.length && (charset.data[0] == '"' || charset.data[0] == '\'')) charset = span_skip(charset, 1);
        size_t length = 0;
        while (length < charset.length && is_charset_byte(charset.data[length])) length++;
        utf8_copy_clean(head->charset, sizeof head->charset, span_head(charset, length));
    }
}

static void read_link(struct head *head, struct span value) {
    if (head->links.length + value.length > LINKS_MAX_BYTES) return;
    if (head->links.length) buffer_append_byte(&head->links, ',');
    buffer_append(&head->links, value);
}

void head_read_line(struct head *head, struct span line) {
    if (span_starts_with(line, SPAN("HTTP/"))) {
        read_status_line(head, line);
        return;
    }
    struct span name = SPAN_NONE;
    if (!span_split(&line, ':', &name)) return;
    struct span value = span_trim(line);
    if (span_is_like(name, "Content-Length")) {
        if (!span_to_integer(value, &head->content_length) || head->content_length < 0) head->content_length = 0;
    } else if (span_is_like(name, "Content-Type")) {
        read_content_type(head, value);
    } else if (span_is_like(name, "Content-Encoding")) {
        read_encoding(head, value);
    } else if (span_is_like(name, "Retry-After")) {
        utf8_copy_clean(head->retry_after, sizeof head->retry_after, value);
    } else if (span_is_like(name, "Date") && !head_is_success(head)) {
        utf8_copy_clean(head->date, sizeof head->date, value);
    } else if (span_is_like(name, "Location") && span_split(&line, '?', &value)) {
        utf8_copy_clean(head->location, sizeof head->location, span_trim(value));
    } else if (span_is_like(name, "Link")) {
        read_link(head, value);
    }
}

void head_clear(struct head *head) {
    buffer_free(&head->links);
    *head = (struct head){0};
}

bool head_is_success(const struct head *head) { return head->status >= 200 && head->status < 300; }

int64_t head_retry_after_ms(const struct head *head, int64_t wall_ms) {
    const char *text = head->retry_after;
    if (text[strspn(text, "0123456789.")] == '\0') {
        double wait_ms = strtod(text, NULL) * 1000;
        return wait_ms < RETRY_AFTER_MAX_MS ? (int64_t)wait_ms : RETRY_AFTER_MAX_MS;
    }
    time_t due = curl_getdate(text, NULL);
    time_t sent = curl_getdate(head->date, NULL);
    if (due < 0) return 0;
    return clamp((int64_t)due * 1000 - (sent < 0 ? wall_ms : (int64_t)sent * 1000), 0, RETRY_AFTER_MAX_MS);
}
