/* url.h: the URLs that name a Redis. No I/O.
 *
 *     redis[s]://[[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]...][/DB]
 *     redis[s]+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,...]/NAME[/DB][?sentinel_user=U&sentinel_password=P]
 *     unix://[[USER]:PASSWORD@]/PATH[?db=DB]
 *
 * `db`, `user` and `password` may always be given as parameters instead. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/redis/node.h"

enum { MAX_URL_BYTES = 8192, MAX_URL_NODES = 16 };

/* Either may be NULL. */
struct redis_login {
    char *user;
    char *password;
};

struct redis_url {
    struct redis_node nodes[MAX_URL_NODES];
    size_t node_count;
    bool tls;
    char *sentinel_name; /* If set, `nodes` are Sentinels, which know the primary by this name. */
    int64_t database;
    struct redis_login login;
    bool lone_word; /* "WORD@host", which redis-cli reads as a password, and so does this. */
    struct redis_login sentinel_login;
};

/* An error never quotes the text, since any part of a broken URL may be a password. On failure nothing needs freeing.
 */
bool redis_url_parse(struct span text, struct redis_url *url, struct error *err);
/* Takes the password from elsewhere. A lone word before "@" is then the user. */
void redis_url_set_password(struct redis_url *url, struct span password);
/* Appends a URL of the same server and database, without users or passwords. */
void redis_url_print(const struct redis_url *url, struct buffer *out);
void redis_url_free(struct redis_url *url);
