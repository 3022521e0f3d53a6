/* Whatever an endpoint sends: its headers are read within bounds, a link stays on its origin, and no secret that it
 * echoes survives masking. */
#include <strings.h>

#include "common/base/utf8.h"
#include "common/json/text.h"
#include "common/model/template.h"
#include "tests/fuzz/fuzz.h"
#include "worker/http/head.h"
#include "worker/http/link.h"
#include "worker/http/mask.h"

static void check_link(struct span header) {
    struct span target = link_find_next(header);
    struct buffer url = {0};
    struct failure failure;
    if (target.length && link_resolve("http://api.example:81/list?page=1", target, &url, &failure))
        REQUIRE(strncasecmp(buffer_text(&url), "http://api.example:81/", strlen("http://api.example:81/")) == 0);
    buffer_free(&url);
}

static void check_head(struct span input) {
    struct head head = {0};
    for (struct span line; span_split(&input, '|', &line);) head_read_line(&head, line);
    int64_t wait_ms = head_retry_after_ms(&head, INT64_C(1767225600000));
    REQUIRE(wait_ms >= 0 && wait_ms <= RETRY_AFTER_MAX_MS);
    REQUIRE(head.content_length >= 0 && !strchr(head.charset, '/'));
    check_link(buffer_span(&head.links));
    head_clear(&head);
}

static void check_masked(struct span secret, void (*spell)(struct buffer *out, struct span text)) {
    struct buffer echo = {0}, masked = {0};
    spell(&echo, secret);
    mask_secrets(&masked, buffer_span(&echo), &secret, 1);
    REQUIRE(span_is(buffer_span(&masked), MASK));
    buffer_free(&echo);
    buffer_free(&masked);
}

void fuzz_check(struct span input) {
    check_head(input);
    struct span secret = span_head(input, 200);
    if (secret.length == 0) return;
    check_masked(secret, buffer_append);
    check_masked(secret, url_escape);
    if (utf8_is_valid(secret)) check_masked(secret, json_escape);
}
