#include "common/redis/url.h"

#include <ctype.h>
#include <strings.h>
#include <sys/un.h>

#include "common/base/alloc.h"

#define ENCODING_HINT "in a password, write % as %25, / as %2F, ? as %3F and @ as %40"

enum { REDIS_PORT = 6379, SENTINEL_PORT = 26379 };
enum form { FORM_HOSTS, FORM_SENTINELS, FORM_SOCKET };

static const struct scheme {
    const char *start;
    enum form form;
    bool tls;
} schemes[] = {
    {"redis://", FORM_HOSTS, false},
    {"rediss://", FORM_HOSTS, true},
    {"valkey://", FORM_HOSTS, false},
    {"valkeys://", FORM_HOSTS, true},
    {"redis+sentinel://", FORM_SENTINELS, false},
    {"rediss+sentinel://", FORM_SENTINELS, true},
    {"unix://", FORM_SOCKET, false},
    {"redis+unix://", FORM_SOCKET, false},
};

static bool refuse(struct error *err, const char *reason) { return error_set(err, ERROR_INPUT, "%s", reason); }

/* Returns what precedes the first `byte`, or everything, and leaves the byte at the start of `rest`. */
static struct span take_until(struct span *rest, char byte) {
    const char *found = rest->length ? memchr(rest->data, byte, rest->length) : NULL;
    struct span taken = span_head(*rest, found ? (size_t)(found - rest->data) : rest->length);
    *rest = span_skip(*rest, taken.length);
    return taken;
}

static int hex_value(char digit) {
    if (!isxdigit((unsigned char)digit)) return -1;
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

/* Replaces `*text`. Empty text gives NULL. */
static bool decode(struct span encoded, char **text, struct error *err) {
    struct buffer decoded = {0};
    for (size_t i = 0; i < encoded.length; i++) {
        int byte = (unsigned char)encoded.data[i];
        if (byte == '%') {
            int high = i + 2 < encoded.length ? hex_value(encoded.data[i + 1]) : -1;
            int low = high >= 0 ? hex_value(encoded.data[i + 2]) : -1;
            byte = low >= 0 ? high * 16 + low : 0;
            i += 2;
        }
        if (byte == 0) {
            buffer_free(&decoded);
            return refuse(err, "a % must be followed by two hex digits, other than 00; " ENCODING_HINT);
        }
        buffer_append_byte(&decoded, (char)byte);
    }
    free(*text);
    *text = decoded.data;
    return true;
}

static bool parse_login(struct span *authority, struct redis_url *url, struct error *err) {
    const char *at = authority->length ? memrchr(authority->data, '@', authority->length) : NULL;
    if (!at) return true;
    struct span rest = span_head(*authority, (size_t)(at - authority->data));
    *authority = span_skip(*authority, rest.length + 1);
    struct span first = take_until(&rest, ':');
    url->lone_word = rest.length == 0;
    if (url->lone_word) return decode(first, &url->login.password, err);
    return decode(first, &url->login.user, err) && decode(span_skip(rest, 1), &url->login.password, err);
}

static bool parse_node(struct span text, int64_t port, struct redis_node *node, struct error *err) {
    struct span host;
    if (span_starts_with(text, SPAN("["))) {
        host = span_skip(take_until(&text, ']'), 1);
        if (text.length == 0) return refuse(err, "an IPv6 address lacks its closing ]");
        text = span_skip(text, 1);
    } else {
        host = take_until(&text, ':');
    }
    if (text.length && (text.data[0] != ':' || !span_to_integer(span_skip(text, 1), &port))) port = 0;
    if (port < 1 || port > MAX_PORT)
        return refuse(err, "a port must be a number from 1 to 65535, and an IPv6 address goes in [brackets]");
    if (host.length == 0) return refuse(err, "a host is missing");
    return node_set(node, host, port) || refuse(err, "a host must be a name or an IP address");
}

static bool parse_nodes(struct span list, int64_t default_port, struct redis_url *url, struct error *err) {
    for (struct span text; span_split(&list, ',', &text);) {
        if (url->node_count == MAX_URL_NODES)
            return error_set(err, ERROR_INPUT, "it names more than %d hosts", MAX_URL_NODES);
        if (!parse_node(span_trim(text), default_port, &url->nodes[url->node_count++], err)) return false;
    }
    return url->node_count > 0 || refuse(err, "a host is missing");
}

static bool parse_database(struct span text, struct redis_url *url, struct error *err) {
    if (text.length == 0) return true;
    if (span_to_integer(text, &url->database) && url->database >= 0 && url->database <= INT32_MAX) return true;
    return refuse(err, "the database must be a number, as in redis://host:6379/2");
}

static bool parse_socket(struct span authority, struct span path, struct redis_url *url, struct error *err) {
    if (authority.length || path.length < 2)
        return refuse(err, "a socket needs an absolute path, as in unix:///run/redis/redis.sock");
    char *decoded = NULL;
    if (!decode(path, &decoded, err)) return false;
    size_t length = span_of(decoded).length;
    size_t longest = sizeof((struct sockaddr_un){0}.sun_path) - 1;
    if (decoded && length <= longest) memcpy(url->nodes[url->node_count++].host, decoded, length + 1);
    free(decoded);
    return length <= longest || error_set(err, ERROR_INPUT, "a socket's path may have at most %zu bytes", longest);
}

static bool parse_place(enum form form, struct span hosts, struct span path, struct redis_url *url, struct error *err) {
    if (form == FORM_SOCKET) return parse_socket(hosts, path, url, err);
    if (path.length && memchr(path.data, '@', path.length)) return refuse(err, "an @ follows a /; " ENCODING_HINT);
    if (!parse_nodes(hosts, form == FORM_SENTINELS ? SENTINEL_PORT : REDIS_PORT, url, err)) return false;
    if (path.length > 1 && path.data[path.length - 1] == '/') path.length--;
    path = span_skip(path, 1);
    if (form == FORM_HOSTS) return parse_database(path, url, err);

    if (!decode(take_until(&path, '/'), &url->sentinel_name, err)) return false;
    if (!url->sentinel_name)
        return refuse(err, "the primary's name is missing, as in redis+sentinel://host:26379/NAME");
    return parse_database(span_skip(path, 1), url, err);
}

/* A lone word is the user after all, once a password comes from elsewhere. */
static void expect_password(struct redis_url *url) {
    if (url->lone_word && !url->login.user) url->login = (struct redis_login){.user = url->login.password};
    url->lone_word = false;
}

static bool parse_parameter(struct span text, struct redis_url *url, struct error *err) {
    struct span name = take_until(&text, '=');
    struct span value = span_skip(text, 1);
    if (span_is(name, "db")) return parse_database(value, url, err);

    struct redis_login *login = &url->login;
    if (url->sentinel_name && span_starts_with(name, SPAN("sentinel_"))) {
        login = &url->sentinel_login;
        name = span_skip(name, strlen("sentinel_"));
    }
    if (span_is(name, "user") || span_is(name, "username")) return decode(value, &login->user, err);
    if (span_is(name, "password")) {
        if (login == &url->login) expect_password(url);
        return decode(value, &login->password, err);
    }
    return refuse(err, "the only parameters are db, user, password and, with Sentinel, sentinel_user and "
                       "sentinel_password");
}

static const struct scheme *find_scheme(struct span text) {
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        size_t length = strlen(schemes[i].start);
        if (text.length >= length && strncasecmp(text.data, schemes[i].start, length) == 0) return &schemes[i];
    }
    return NULL;
}

static bool parse(struct span text, struct redis_url *url, struct error *err) {
    if (text.length > MAX_URL_BYTES) return error_set(err, ERROR_INPUT, "it is over %d bytes long", MAX_URL_BYTES);
    const struct scheme *scheme = find_scheme(text);
    if (!scheme) return refuse(err, "it must start with redis://, rediss://, unix:// or redis+sentinel://");
    url->tls = scheme->tls;

    struct span query = span_skip(text, strlen(scheme->start));
    struct span path = take_until(&query, '?');
    struct span authority = take_until(&path, '/');
    if (!parse_login(&authority, url, err) || !parse_place(scheme->form, authority, path, url, err)) return false;
    query = span_skip(query, 1);
    for (struct span parameter; span_split(&query, '&', &parameter);)
        if (!parse_parameter(parameter, url, err)) return false;
    return true;
}

bool redis_url_parse(struct span text, struct redis_url *url, struct error *err) {
    *url = (struct redis_url){0};
    if (parse(span_trim(text), url, err)) return true;
    redis_url_free(url);
    return error_wrap(err, "bad Redis URL");
}

void redis_url_set_password(struct redis_url *url, struct span password) {
    expect_password(url);
    free(url->login.password);
    url->login.password = span_copy(password);
}

static void append_encoded(struct buffer *out, const char *text, const char *plain) {
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr(plain, *text))
            buffer_append_byte(out, *text);
        else
            buffer_printf(out, "%%%02X", (unsigned char)*text);
    }
}

void redis_url_print(const struct redis_url *url, struct buffer *out) {
    if (url->nodes[0].port == 0) {
        buffer_append_text(out, "unix://");
        append_encoded(out, url->nodes[0].host, "-._/");
        if (url->database) buffer_printf(out, "?db=%d", (int)url->database);
        return;
    }
    buffer_printf(out, "redis%s%s://", url->tls ? "s" : "", url->sentinel_name ? "+sentinel" : "");
    for (size_t i = 0; i < url->node_count; i++)
        buffer_printf(out, "%s%s", i ? "," : "", node_name(&url->nodes[i]).text);
    if (url->sentinel_name) {
        buffer_append_byte(out, '/');
        append_encoded(out, url->sentinel_name, "-._");
    }
    if (url->database) buffer_printf(out, "/%d", (int)url->database);
}

void redis_url_free(struct redis_url *url) {
    free(url->sentinel_name);
    free(url->login.user);
    free(url->login.password);
    free(url->sentinel_login.user);
    free(url->sentinel_login.password);
    *url = (struct redis_url){0};
}
