#include "worker/http/link.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>

/* Cuts `rest` at the first `separator` that is outside quotes. */
static struct span take_until(struct span *rest, char separator) {
    bool quoted = false;
    size_t length = 0;
    for (; length < rest->length && (quoted || rest->data[length] != separator); length++) {
        if (rest->data[length] == '"') quoted = !quoted;
        if (quoted && rest->data[length] == '\\') length++;
    }
    struct span taken = span_head(*rest, length);
    *rest = span_skip(*rest, length + 1);
    return span_trim(taken);
}

static bool has_rel_next(struct span parameters) {
    while (parameters.length) {
        struct span value = take_until(&parameters, ';');
        if (!span_is_like(take_until(&value, '='), "rel")) continue;
        value = span_trim(value);
        if (value.length >= 2 && value.data[0] == '"') value = (struct span){value.data + 1, value.length - 2};
        for (struct span relation; span_split(&value, ' ', &relation);)
            if (span_is_like(relation, "next")) return true;
    }
    return false;
}

struct span link_find_next(struct span header) {
    for (struct span skipped, target; span_split(&header, '<', &skipped) && span_split(&header, '>', &target);)
        if (has_rel_next(take_until(&header, ','))) return span_trim(target);
    return SPAN_NONE;
}

/* "scheme://host:port", with the port always written. */
static struct buffer origin_of(CURLU *url) {
    char *scheme = NULL, *host = NULL, *port = NULL;
    curl_url_get(url, CURLUPART_SCHEME, &scheme, 0);
    curl_url_get(url, CURLUPART_HOST, &host, 0);
    curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    struct buffer origin = {0};
    buffer_printf(&origin, "%s://%s:%s", scheme ? scheme : "", host ? host : "", port ? port : "");
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    return origin;
}

static bool follow(CURLU *url, struct span reference, struct failure *failure) {
    char *text = span_copy(reference);
    CURLUcode code =
        strlen(text) == reference.length ? curl_url_set(url, CURLUPART_URL, text, 0) : CURLUE_MALFORMED_INPUT;
    free(text);
    if (code == CURLUE_OK) return true;
    return failure_set(failure, FAILURE_BAD_ANSWER, "the link to the next page is not a usable URL: %s",
                       curl_url_strerror(code));
}

static bool check_origin(CURLU *url, const char *expected, struct failure *failure) {
    struct buffer origin = origin_of(url);
    bool is_same = strcasecmp(buffer_text(&origin), expected) == 0;
    if (!is_same)
        failure_set(failure, FAILURE_BAD_ANSWER,
                    "the link to the next page was not followed: it leaves the endpoint's origin, %s, for %s", expected,
                    buffer_text(&origin));
    buffer_free(&origin);
    return is_same;
}

static void append_url(CURLU *url, struct buffer *out) {
    char *text = NULL;
    curl_url_set(url, CURLUPART_USER, NULL, 0);
    curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
    curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);
    curl_url_get(url, CURLUPART_URL, &text, 0);
    buffer_append_text(out, text);
    curl_free(text);
}

bool link_resolve(const char *base, struct span reference, struct buffer *url, struct failure *failure) {
    CURLU *parsed = curl_url();
    if (!parsed) abort();
    curl_url_set(parsed, CURLUPART_URL, base, 0);
    struct buffer origin = origin_of(parsed);
    bool is_usable = follow(parsed, reference, failure) && check_origin(parsed, buffer_text(&origin), failure);
    if (is_usable) append_url(parsed, url);
    buffer_free(&origin);
    curl_url_cleanup(parsed);
    return is_usable;
}
