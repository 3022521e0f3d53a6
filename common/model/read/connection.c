#include <iconv.h>

#include "common/base/bounds.h"
#include "common/model/read/request.h"
#include "common/model/read/settings.h"
#include "common/model/read/value.h"
#include "common/model/units.h"

static bool read_basic(struct field field, struct auth *auth) {
    struct object basic;
    auth->kind = AUTH_BASIC;
    return object_open(field, NAMES("user", "password"), &basic) &&
           field_require(object_get(&basic, "user"), "\"alice\"") &&
           field_require(object_get(&basic, "password"), "\"{{secret.PASSWORD}}\"") &&
           read_template(object_get(&basic, "user"), TEMPLATE_HEADER, &auth->user) &&
           read_template(object_get(&basic, "password"), TEMPLATE_HEADER, &auth->password);
}

static bool read_auth(struct field field, struct auth *auth) {
    if (!field_is_set(field)) return true;
    *auth = (struct auth){.kind = AUTH_NONE};
    if (field_is_off(field)) return true;

    struct object object;
    if (!object_open(field, NAMES("basic", "bearer"), &object)) return false;
    if (object_has(&object, "basic") == object_has(&object, "bearer"))
        return field_fail(field, "give either \"basic\": {\"user\": ..., \"password\": ...} or \"bearer\": ...");
    if (object_has(&object, "basic")) return read_basic(object_get(&object, "basic"), auth);
    auth->kind = AUTH_BEARER;
    return read_template(object_get(&object, "bearer"), TEMPLATE_HEADER, &auth->token);
}

/* `auth` and an Authorization header say the same thing, so either replaces an inherited other. */
static bool read_credentials(const struct object *object, struct endpoint *endpoint) {
    struct field auth = object_get(object, "auth");
    if (!read_auth(auth, &endpoint->auth)) return false;
    bool has_own_auth = field_is_set(auth) && endpoint->auth.kind != AUTH_NONE;
    if (has_own_auth) endpoint->headers = headers_without(endpoint->headers, "Authorization", auth.reader->arena);

    if (!read_headers(object_get(object, "headers"), &endpoint->headers)) return false;
    if (!headers_find(endpoint->headers, "Authorization")) return true;
    if (has_own_auth) return field_fail(auth, "contradicts the Authorization header; keep one of them");
    endpoint->auth = (struct auth){.kind = AUTH_NONE};
    return true;
}

static bool read_tls(struct field field, struct tls_spec *tls) {
    if (field_is_off(field)) return field_fail(field, "cannot be turned off; to trust a private CA, give \"ca\"");
    struct object object;
    if (!object_open(field, NAMES("ca", "cert", "key", "key_password"), &object)) return false;
    /* An inherited key belongs to the inherited certificate. */
    if (object_has(&object, "cert")) *tls = (struct tls_spec){.ca = tls->ca};
    if (!read_line(object_get(&object, "ca"), &tls->ca) || !read_line(object_get(&object, "cert"), &tls->cert) ||
        !read_line(object_get(&object, "key"), &tls->key) ||
        !read_private_template(object_get(&object, "key_password"), &tls->key_password))
        return false;
    return (!tls->key && !tls->key_password) || tls->cert ||
           field_require(object_get(&object, "cert"), "\"/etc/muster/client.pem\"");
}

static bool read_proxy(struct field field, const struct template **proxy) {
    if (!field_is_off(field)) return read_private_template(field, proxy);
    *proxy = NULL;
    return true;
}

static bool read_http_version(struct field field, enum http_version *version) {
    int choice = (int)*version;
    if (!read_choice(field, NAMES("auto", "1.1", "2"), &choice)) return false;
    *version = (enum http_version)choice;
    return true;
}

static bool read_charset(struct field field, const char **charset) {
    if (!field_is_set(field)) return true;
    if (!read_name(field, charset)) return false;
    /* After a slash, iconv takes options, which could make it drop bad bytes silently. */
    if (!strchr(*charset, '/')) {
        iconv_t converter = iconv_open("UTF-8", *charset);
        if ((intptr_t)converter != -1) return iconv_close(converter) == 0;
    }
    return field_fail(field, "unknown charset \"%s\"; use a name that `iconv -l` lists, like \"GBK\"", *charset);
}

static bool read_timeouts(const struct object *object, struct endpoint *endpoint) {
    struct field connect = object_get(object, "connect_timeout");
    if (!read_duration(object_get(object, "timeout"), 1, &endpoint->timeout_ms) ||
        !read_duration(connect, 1, &endpoint->connect_timeout_ms))
        return false;
    if (field_is_set(connect) && object_has(object, "timeout") && endpoint->connect_timeout_ms > endpoint->timeout_ms)
        return field_fail(connect, "is above timeout (%s), which includes connecting; lower it, or raise timeout",
                          duration_format(endpoint->timeout_ms).text);
    /* `defaults` has no URL, and passes its value on whole to endpoints that allow more time. */
    if (endpoint->url.text) endpoint->connect_timeout_ms = min_of(endpoint->connect_timeout_ms, endpoint->timeout_ms);
    return true;
}

bool read_connection(const struct object *object, struct endpoint *endpoint) {
    return read_credentials(object, endpoint) && read_tls(object_get(object, "tls"), &endpoint->tls) &&
           read_proxy(object_get(object, "proxy"), &endpoint->proxy) &&
           read_http_version(object_get(object, "http_version"), &endpoint->http_version) &&
           read_charset(object_get(object, "charset"), &endpoint->charset) && read_timeouts(object, endpoint) &&
           read_size(object_get(object, "max_answer"), &endpoint->max_answer_bytes);
}
