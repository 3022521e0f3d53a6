#include "common/base/alloc.h"
#include "tests/unit/test.h"
#include "worker/http/head.h"

static struct head read_head(const char *text) {
    struct head head = {0};
    for (struct span rest = span_of(text), line; span_split(&rest, '\n', &line);) head_read_line(&head, line);
    return head;
}

TEST(headers_are_read_in_any_case) {
    struct head head = read_head("HTTP/2 201 \r\ncontent-length: 12\r\nCONTENT-ENCODING: X-GZip\r\n"
                                 "Content-Type: text/json; v=1; Charset=\"GBK\"\r\nLink: <a>\r\nlink: <b>\r\n\r\n");
    assert_int_equal(head.status, 201);
    assert_true(head.is_multiplexed);
    assert_int_equal(head.content_length, 12);
    assert_int_equal(head.compression, COMPRESSION_GZIP);
    assert_string_equal(head.charset, "GBK");
    assert_span_equal(buffer_span(&head.links), "<a>,<b>");
    head_clear(&head);
}

TEST(an_interim_response_leaves_nothing_behind) {
    struct head head = read_head("HTTP/1.1 103 Early Hints\r\nLink: <a>; rel=next\r\n\r\nHTTP/1.1 200 OK\r\n\r\n");
    assert_int_equal(head.status, 200);
    assert_false(head.is_multiplexed);
    assert_int_equal(head.links.length, 0);
}

TEST(a_declared_charset_cannot_tell_iconv_to_drop_bytes) {
    assert_string_equal(read_head("Content-Type: a/b; charset=GBK//IGNORE").charset, "GBK");
}

TEST(other_and_stacked_compressions_are_unknown) {
    assert_int_equal(read_head("Content-Encoding: br").compression, COMPRESSION_UNKNOWN);
    assert_int_equal(read_head("Content-Encoding: gzip\nContent-Encoding: gzip").compression, COMPRESSION_UNKNOWN);
    assert_int_equal(read_head("Content-Encoding: identity").compression, COMPRESSION_NONE);
}

TEST(retry_after_is_seconds_or_a_date_and_is_bounded) {
    const int64_t first_of_2026_ms = INT64_C(1767225600000);
    const struct {
        const char *headers;
        int64_t wait_ms;
    } cases[] = {
        {"", 0},
        {"Retry-After: 3", 3000},
        {"Retry-After: 0.25", 250},
        {"Retry-After: -3", 0},
        {"Retry-After: soon", 0},
        {"Retry-After: 99999999999999999999999", RETRY_AFTER_MAX_MS},
        {"Retry-After: Thu, 01 Jan 2026 00:00:07 GMT", 7000},
        {"Retry-After: Wed, 31 Dec 2025 23:00:00 GMT", 0},
        {"Date: Wed, 31 Dec 2025 22:59:58 GMT\nRetry-After: Wed, 31 Dec 2025 23:00:00 GMT", 2000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct head head = read_head(cases[i].headers);
        assert_int_equal(head_retry_after_ms(&head, first_of_2026_ms), cases[i].wait_ms);
    }
}
