/* A URL that is accepted prints as one that names the same server, and holds no credentials. */
#include "common/base/utf8.h"
#include "common/redis/url.h"
#include "tests/fuzz/fuzz.h"

static void check_same_server(const struct redis_url *url, const struct redis_url *again) {
    REQUIRE(again->tls == url->tls && again->database == url->database && again->node_count == url->node_count);
    REQUIRE(span_equal(span_of(again->sentinel_name), span_of(url->sentinel_name)));
    for (size_t i = 0; i < url->node_count; i++) REQUIRE(node_equal(&again->nodes[i], &url->nodes[i]));
}

void fuzz_check(struct span input) {
    struct redis_url url, again;
    struct error err;
    if (!redis_url_parse(input, &url, &err)) {
        REQUIRE(err.kind == ERROR_INPUT && utf8_is_valid(span_of(err.message)));
        return;
    }
    REQUIRE(url.node_count >= 1 && url.node_count <= MAX_URL_NODES && url.database >= 0);
    redis_url_set_password(&url, SPAN("from a file"));

    struct buffer printed = {0};
    redis_url_print(&url, &printed);
    if (printed.length <= MAX_URL_BYTES) {
        REQUIRE(redis_url_parse(buffer_span(&printed), &again, &err));
        check_same_server(&url, &again);
        REQUIRE(!again.login.user && !again.login.password && !again.sentinel_login.password);
        redis_url_free(&again);
    }
    buffer_free(&printed);
    redis_url_free(&url);
}
