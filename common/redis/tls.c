#include "common/redis/tls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

static const char *reason_of(unsigned long code) {
    if (ERR_SYSTEM_ERROR(code)) return strerror(ERR_GET_REASON(code));
    const char *reason = ERR_reason_error_string(code);
    return reason ? reason : "unknown TLS error";
}

static bool refuse_file(const char *what, const char *path, struct error *err) {
    error_set(err, ERROR_INPUT, "cannot use %s as the %s for Redis: %s", path, what, reason_of(ERR_peek_error()));
    ERR_clear_error();
    return false;
}

static bool load_files(SSL_CTX *context, struct tls_files files, struct error *err) {
    if (!files.ca) SSL_CTX_set_default_verify_paths(context);
    if (files.ca && !SSL_CTX_load_verify_file(context, files.ca)) return refuse_file("CA", files.ca, err);
    if (!files.certificate) return !files.key || error_set(err, ERROR_INPUT, "a client key needs its certificate");

    if (!SSL_CTX_use_certificate_chain_file(context, files.certificate))
        return refuse_file("client certificate", files.certificate, err);
    const char *key = files.key ? files.key : files.certificate;
    if (!SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) || !SSL_CTX_check_private_key(context))
        return refuse_file("client key", key, err);
    return true;
}

SSL_CTX *tls_context_open(struct tls_files files, struct error *err) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context) abort();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    /* RESP frames its own messages, so a cut cannot pass for an end. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    /* An encrypted key fails, instead of prompting on a daemon's terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (load_files(context, files, err)) return context;
    SSL_CTX_free(context);
    return NULL;
}

void tls_context_close(SSL_CTX *context) { SSL_CTX_free(context); }

static bool is_ip_address(const char *host) {
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

SSL *tls_open(SSL_CTX *context, int fd, const char *host, const char *alias) {
    SSL *session = SSL_new(context);
    if (!session || !SSL_set_fd(session, fd)) abort();
    const char *name = is_ip_address(host) ? alias : host;
    if (!is_ip_address(name)) SSL_set_tlsext_host_name(session, name);
    return session;
}

static bool is_about_our_certificate(int reason) {
    return reason == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED || reason == SSL_R_TLSV1_ALERT_UNKNOWN_CA ||
           reason == SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE ||
           (reason >= SSL_R_SSLV3_ALERT_NO_CERTIFICATE && reason <= SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN);
}

static void explain(SSL *session, int system_error, struct error *err) {
    long verdict = SSL_get_verify_result(session);
    unsigned long code = ERR_peek_error();
    if (verdict != X509_V_OK)
        error_set(err, ERROR_UNTRUSTED, "its TLS certificate is not trusted: %s (name a private CA with --redis-ca)",
                  X509_verify_cert_error_string(verdict));
    else if (is_about_our_certificate(ERR_GET_REASON(code)))
        error_set(err, ERROR_UNTRUSTED, "it wants a TLS client certificate that it trusts (--redis-cert): %s",
                  reason_of(code));
    else if (code)
        error_set(err, ERROR_UNREACHABLE, "TLS failed: %s", reason_of(code));
    else
        error_set(err, ERROR_UNREACHABLE, "%s", system_error ? strerror(system_error) : "the connection was closed");
}

/* OpenSSL judges a call by the thread's error queue, which libcurl shares. */
static void forget_errors(void) {
    ERR_clear_error();
    errno = 0;
}

static enum io_outcome outcome_of(SSL *session, int result, struct error *err) {
    int system_error = errno;
    int kind = SSL_get_error(session, result);
    if (kind == SSL_ERROR_NONE) return IO_DONE;
    if (kind == SSL_ERROR_WANT_READ) return IO_WANTS_READ;
    if (kind == SSL_ERROR_WANT_WRITE) return IO_WANTS_WRITE;
    explain(session, kind == SSL_ERROR_SYSCALL ? system_error : 0, err);
    forget_errors();
    return IO_BROKEN;
}

static bool is_certificate_for(X509 *certificate, const char *host) {
    if (is_ip_address(host)) return X509_check_ip_asc(certificate, host, 0) == 1;
    return X509_check_host(certificate, host, 0, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, NULL) == 1;
}

enum io_outcome tls_handshake(SSL *session, const char *host, const char *alias, struct error *err) {
    forget_errors();
    enum io_outcome outcome = outcome_of(session, SSL_connect(session), err);
    if (outcome != IO_DONE) return outcome;
    X509 *certificate = SSL_get0_peer_certificate(session);
    if (certificate && (is_certificate_for(certificate, host) || is_certificate_for(certificate, alias)))
        return IO_DONE;
    error_set(err, ERROR_UNTRUSTED, "its TLS certificate is not for the name \"%s\"", host);
    return IO_BROKEN;
}

enum io_outcome tls_read(SSL *session, char *into, size_t size, size_t *got, struct error *err) {
    forget_errors();
    return outcome_of(session, SSL_read_ex(session, into, size, got), err);
}

enum io_outcome tls_write(SSL *session, struct span bytes, struct error *err) {
    size_t written;
    forget_errors();
    return outcome_of(session, SSL_write_ex(session, bytes.data, bytes.length, &written), err);
}

void tls_close(SSL *session) { SSL_free(session); }
