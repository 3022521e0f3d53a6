#include "worker/http/handle.h"

#include "common/base/alloc.h"

/* Just under the two minutes after which many servers and NATs forget a connection. */
enum { IDLE_CONNECTION_S = 118, IDLE_CONNECTION_WHEN_SHORT_S = 1 };

void handle_open(struct handle *handle) {
    CURL *easy = curl_easy_init();
    if (!easy) abort();
    *handle = (struct handle){.easy = easy};
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);    /* Or aborting during a name lookup blocks until it ends. */
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L); /* A call may be silent for minutes. */
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");       /* The config decides, not the environment. */
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

void handle_close(struct handle *handle) {
    curl_easy_cleanup(handle->easy);
    char *texts[] = {handle->method, handle->proxy, handle->ca, handle->cert, handle->key, handle->key_password};
    for (size_t i = 0; i < COUNT_OF(texts); i++) free(texts[i]);
}

static bool set_text(struct handle *handle, CURLoption option, char **current, const char *wanted) {
    if (*current && wanted ? strcmp(*current, wanted) == 0 : *current == wanted) return true;
    free(*current);
    bool is_set = curl_easy_setopt(handle->easy, option, wanted) == CURLE_OK;
    *current = wanted && is_set ? text_copy(wanted) : NULL;
    return is_set;
}

static void set_method_and_body(struct handle *handle, const struct request *request) {
    const char *implied = "GET";
    curl_easy_setopt(handle->easy, CURLOPT_HTTPGET, 1L);
    if (strcmp(request->method, "HEAD") == 0) {
        implied = "HEAD";
        curl_easy_setopt(handle->easy, CURLOPT_NOBODY, 1L);
    } else if (request->body.data) {
        implied = "POST";
        curl_easy_setopt(handle->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
        curl_easy_setopt(handle->easy, CURLOPT_POSTFIELDS, request->body.data);
    }
    set_text(handle, CURLOPT_CUSTOMREQUEST, &handle->method, strcmp(request->method, implied) ? request->method : NULL);
}

static void set_tls(struct handle *handle, const struct tls_spec *tls, const struct request *request,
                    const char *system_ca) {
    const char *ca = tls->ca ? tls->ca : system_ca;
    set_text(handle, CURLOPT_CAINFO, &handle->ca, ca);
    if (ca)
        curl_easy_setopt(handle->easy, CURLOPT_CAPATH,
                         NULL); /* With one, libcurl parses the file for each connection. */
    set_text(handle, CURLOPT_SSLCERT, &handle->cert, tls->cert);
    set_text(handle, CURLOPT_SSLKEY, &handle->key, tls->key);
    /* Without a password, OpenSSL would prompt for that of an encrypted key. */
    set_text(handle, CURLOPT_KEYPASSWD, &handle->key_password, tls->cert ? buffer_text(&request->key_password) : NULL);
}

static void set_version(struct handle *handle, const struct endpoint *endpoint, bool avoid_multiplexing) {
    long version = CURL_HTTP_VERSION_1_1;
    if (endpoint->http_version == HTTP_VERSION_2)
        version = endpoint->url.is_https ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE;
    else if (endpoint->http_version == HTTP_VERSION_AUTO && endpoint->url.is_https && !avoid_multiplexing)
        version = CURL_HTTP_VERSION_2TLS;
    long may_multiplex = version != CURL_HTTP_VERSION_1_1;
    bool breaks_on_reuse = version == CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE && LIBCURL_VERSION_MAJOR < 8;
    long stands_alone = breaks_on_reuse || (may_multiplex && avoid_multiplexing);
    curl_easy_setopt(handle->easy, CURLOPT_HTTP_VERSION, version);
    curl_easy_setopt(handle->easy, CURLOPT_PIPEWAIT, may_multiplex); /* Share the connection that is being opened. */
    curl_easy_setopt(handle->easy, CURLOPT_FRESH_CONNECT, stands_alone);
    curl_easy_setopt(handle->easy, CURLOPT_FORBID_REUSE, stands_alone);
}

bool handle_prepare(struct handle *handle, const struct endpoint *endpoint, const struct request *request,
                    struct handle_wishes wishes) {
    CURL *easy = handle->easy;
    set_method_and_body(handle, request);
    if (endpoint->url.is_https) set_tls(handle, &endpoint->tls, request, wishes.system_ca);
    set_version(handle, endpoint, wishes.avoid_multiplexing);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    /* The transfer's own clock covers the whole timeout, and a second timer would only cost time. */
    bool has_connect_timeout = endpoint->connect_timeout_ms < endpoint->timeout_ms;
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, has_connect_timeout ? (long)endpoint->connect_timeout_ms : 0L);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN,
                     (long)(wishes.drop_idle_connections ? IDLE_CONNECTION_WHEN_SHORT_S : IDLE_CONNECTION_S));
    return set_text(handle, CURLOPT_PROXY, &handle->proxy, buffer_text(&request->proxy)) &&
           curl_easy_setopt(easy, CURLOPT_URL, buffer_text(&request->url)) == CURLE_OK;
}
