#include "worker/http/diagnosis.h"

#include "common/base/alloc.h"
#include "common/model/units.h"

static long number_of(CURL *easy, CURLINFO info) {
    long number = 0;
    curl_easy_getinfo(easy, info, &number);
    return number;
}

static bool was_sent(CURL *easy) { return number_of(easy, CURLINFO_REQUEST_SIZE) > 0; }

/* Faults of this worker's files or of the config, which say nothing about the endpoint. */
static bool diagnose_own_fault(const struct endpoint *endpoint, CURLcode code, const char *detail,
                               struct failure *failure) {
    if (code == CURLE_SSL_CACERT_BADFILE)
        failure_set(failure, FAILURE_BAD_REQUEST, "this worker cannot read certificates from %s: it must be a PEM file",
                    endpoint->tls.ca ? endpoint->tls.ca : "the system's CA file");
    else if (code == CURLE_SSL_CERTPROBLEM || (code == CURLE_BAD_FUNCTION_ARGUMENT && endpoint->tls.cert))
        failure_set(failure, FAILURE_BAD_REQUEST,
                    "this worker cannot use the client certificate; check \"cert\", \"key\" and \"key_password\" under "
                    "\"tls\": %s",
                    detail);
    else if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL)
        failure_set(failure, FAILURE_BAD_REQUEST, "the URL, once its placeholders are filled, is not valid");
    else
        return false;
    return true;
}

static void diagnose_connection(const struct endpoint *endpoint, CURL *easy, CURLcode code, const char *detail,
                                struct failure *failure) {
    const char *origin = endpoint->url.origin;
    const char *via = endpoint->proxy ? "the proxy for " : "";
    long os_error = number_of(easy, CURLINFO_OS_ERRNO);
    long tunnel_status = number_of(easy, CURLINFO_HTTP_CONNECTCODE);
    if (tunnel_status >= 300)
        failure_set(failure, FAILURE_CONNECT, "the proxy refused to connect to %s, with HTTP %ld", origin,
                    tunnel_status);
    else if (code == CURLE_COULDNT_RESOLVE_PROXY) /* libcurl's words can quote the proxy's password. */
        failure_set(failure, FAILURE_CONNECT, "cannot find the proxy for %s; check the endpoint's \"proxy\"", origin);
    else if (code == CURLE_COULDNT_RESOLVE_HOST)
        failure_set(failure, FAILURE_CONNECT, "cannot find the host of %s; check its name, and this worker's DNS",
                    origin);
    else if (code == CURLE_COULDNT_CONNECT)
        failure_set(failure, FAILURE_CONNECT, "cannot connect to %s%s: %s", via, origin,
                    os_error ? strerror((int)os_error) : detail);
    else if (code == CURLE_OPERATION_TIMEDOUT)
        failure_set(failure, FAILURE_CONNECT, "cannot connect to %s%s within %s", via, origin,
                    duration_format(endpoint->connect_timeout_ms).text);
    else if (code == CURLE_PEER_FAILED_VERIFICATION)
        failure_set(failure, FAILURE_CONNECT,
                    "the certificate of %s is not trusted (for a private CA, set \"ca\" under \"tls\"): %s", origin,
                    detail);
    else if (code == CURLE_SSL_CONNECT_ERROR)
        failure_set(failure, FAILURE_CONNECT,
                    "the TLS handshake with %s failed (does it speak plain http, or want a client certificate?): %s",
                    origin, detail);
    else if (code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM)
        failure_set(failure, FAILURE_CONNECT,
                    "HTTP/2 with %s failed (if this recurs, set \"http_version\": \"1.1\"): %s", origin, detail);
    else if (code == CURLE_GOT_NOTHING)
        failure_set(failure, FAILURE_CONNECT, "%s closed the connection without answering", origin);
    else if (code == CURLE_PARTIAL_FILE)
        failure_set(failure, FAILURE_CONNECT, "%s closed the connection part-way through its answer: %s", origin,
                    detail);
    else if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY)
        failure_set(failure, FAILURE_CONNECT, "what %s sent is not valid HTTP; check the scheme and the port", origin);
    else
        failure_set(failure, FAILURE_CONNECT, "the connection to %s failed: %s", origin, detail);
}

enum health diagnose_transfer(const struct endpoint *endpoint, CURL *easy, CURLcode code, const char *detail,
                              struct failure *failure) {
    if (!*detail) detail = curl_easy_strerror(code);
    if (!was_sent(easy) && diagnose_own_fault(endpoint, code, detail, failure)) return HEALTH_UNKNOWN;
    diagnose_connection(endpoint, easy, code, detail, failure);
    return was_sent(easy) ? HEALTH_FAILING : HEALTH_UNREACHABLE;
}

enum health diagnose_timeout(const struct endpoint *endpoint, CURL *easy, size_t received_bytes,
                             struct failure *failure) {
    const char *origin = endpoint->url.origin;
    struct unit_text timeout = duration_format(endpoint->timeout_ms);
    if (!was_sent(easy))
        failure_set(failure, FAILURE_TIMEOUT, "still connecting to %s at the \"timeout\" of %s", origin, timeout.text);
    else if (received_bytes == 0)
        failure_set(failure, FAILURE_TIMEOUT, "no answer from %s within the \"timeout\" of %s", origin, timeout.text);
    else
        failure_set(failure, FAILURE_TIMEOUT, "%s had sent only %s of its answer at the \"timeout\" of %s", origin,
                    size_format((int64_t)received_bytes).text, timeout.text);
    return was_sent(easy) ? HEALTH_STRAINED : HEALTH_UNREACHABLE;
}

static const struct {
    int status;
    const char *words;
} STATUS_WORDS[] = {
    {400, " Bad Request"},
    {401, " Unauthorized; check the endpoint's credentials"},
    {403, " Forbidden; check the endpoint's credentials and what they permit"},
    {404, " Not Found; check the endpoint's \"url\" and the type's \"path\""},
    {405, " Method Not Allowed; check the type's \"method\", which is POST unless set"},
    {407, " Proxy Authentication Required; check the endpoint's \"proxy\""},
    {408, " Request Timeout"},
    {413, " Content Too Large"},
    {415, " Unsupported Media Type; the body is sent as JSON"},
    {429, " Too Many Requests; consider a \"rate\" or \"concurrency\" for the endpoint"},
    {500, " Internal Server Error"},
    {502, " Bad Gateway"},
    {503, " Service Unavailable"},
    {504, " Gateway Timeout"},
};

static const char *words_for(int status) {
    for (size_t i = 0; i < COUNT_OF(STATUS_WORDS); i++)
        if (STATUS_WORDS[i].status == status) return STATUS_WORDS[i].words;
    return "";
}

enum health diagnose_status(const struct head *head, struct failure *failure) {
    int status = head->status;
    if (status / 100 == 3 && *head->location)
        failure_set(failure, FAILURE_HTTP_STATUS,
                    "HTTP %d, a redirect, which Muster does not follow; correct the \"url\", or the credentials if "
                    "this is a login page: %s",
                    status, head->location);
    else
        failure_set(failure, FAILURE_HTTP_STATUS, "HTTP %d%s", status, words_for(status));
    if (status == 429) return HEALTH_THROTTLED;
    if (status == 503) return HEALTH_STRAINED;
    return status >= 500 ? HEALTH_FAILING : HEALTH_GOOD;
}

void diagnose_too_large(const struct endpoint *endpoint, const char *what, int pages_before, struct failure *failure) {
    failure_set(failure, FAILURE_TOO_LARGE, "%s is larger than the endpoint's \"max_answer\" of %s%s", what,
                size_format(endpoint->max_answer_bytes).text, pages_before ? ", counting the pages before it" : "");
}
