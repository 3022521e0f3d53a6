/* tls.h: TLS on a non-blocking socket, with the server's chain and name checked. A context may be shared by threads. */
#pragma once

#include <openssl/types.h>

#include "common/base/error.h"
#include "common/base/span.h"

/* Paths of PEM files. Any may be NULL. */
struct tls_files {
    const char *ca;          /* Trusted instead of the system's store. */
    const char *certificate; /* The client's. It may hold the key too. */
    const char *key;
};

SSL_CTX *tls_context_open(struct tls_files files, struct error *err);
/* Accepts NULL. */
void tls_context_close(SSL_CTX *context);

/* How one step on a socket went. */
enum io_outcome { IO_DONE, IO_WANTS_READ, IO_WANTS_WRITE, IO_BROKEN };

/* The certificate must be for `host` or for `alias`: Cluster and Sentinel often announce a node by its IP address,
 * while its certificate has the name that the user typed. Borrows `fd`. */
SSL *tls_open(SSL_CTX *context, int fd, const char *host, const char *alias);
enum io_outcome tls_handshake(SSL *session, const char *host, const char *alias, struct error *err);
enum io_outcome tls_read(SSL *session, char *into, size_t size, size_t *got, struct error *err);
/* All or nothing. Until it is done, repeat it with the same bytes. */
enum io_outcome tls_write(SSL *session, struct span bytes, struct error *err);
/* Accepts NULL. */
void tls_close(SSL *session);
