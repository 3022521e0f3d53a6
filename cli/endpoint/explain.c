#include "cli/endpoint/explain.h"

#include "cli/shared/terminal.h"
#include "common/base/alloc.h"
#include "common/json/object.h"
#include "common/json/scan.h"
#include "common/model/units.h"

/* The first row that fits is the one shown. */
static const struct {
    enum failure_code code;
    int lowest_status, highest_status;
    const char *text;
} ADVICE[] = {
    {FAILURE_CONNECT, 0, 599, "Check the `url`, and that this machine can reach it. A private CA goes in `tls`."},
    {FAILURE_TIMEOUT, 0, 599, "If it is only slow, raise the endpoint's `timeout`."},
    {FAILURE_HTTP_STATUS, 300, 399, "Redirects are not followed: put the final address in `url`."},
    {FAILURE_HTTP_STATUS, 401, 401, "Check the endpoint's `auth` and `headers`, and the secrets in this environment."},
    {FAILURE_HTTP_STATUS, 403, 403, "Check the endpoint's `auth` and `headers`, and the secrets in this environment."},
    {FAILURE_HTTP_STATUS, 404, 404, "Check the endpoint's `url` and the type's `path`."},
    {FAILURE_HTTP_STATUS, 405, 405, "It wants another method: set `method` in the type."},
    {FAILURE_HTTP_STATUS, 429, 429, "It is being asked too often: give it a `rate` or a `concurrency`."},
    {FAILURE_HTTP_STATUS, 400, 499, "It did not accept the request: try a real --query, and check the type's `body`."},
    {FAILURE_HTTP_STATUS, 500, 599, "The request arrived, and the endpoint failed: its own log should say why."},
    {FAILURE_BAD_ANSWER, 0, 599, "Check the type's `rows` and `answer`, and the endpoint's `charset`."},
    {FAILURE_TOO_LARGE, 0, 599, "Ask for less, or raise the endpoint's `max_answer`."},
    {FAILURE_UNEXPECTED, 0, 599, "The answer is JSON, but not what the type's `expect` asks for."},
    {FAILURE_BAD_REQUEST, 0, 599, "Nothing was sent. Templates take --query, --item and this environment's secrets."},
};

static void print_member(const char *label, struct span object, const char *name, const char *ending) {
    struct buffer text = {0};
    if (object_get_text(object, name, &text).length)
        terminal_line(stdout, TONE_PLAIN, "  %s: %s%s", label, buffer_text(&text), ending);
    buffer_free(&text);
}

static void print_advice(enum failure_code code, int64_t status) {
    for (size_t i = 0; i < COUNT_OF(ADVICE); i++) {
        if (ADVICE[i].code != code || status < ADVICE[i].lowest_status || status > ADVICE[i].highest_status) continue;
        puts(ADVICE[i].text);
        return;
    }
}

static void explain_failure(const struct endpoint *endpoint, struct span report, const char *took) {
    struct span failure = json_member(report, SPAN("error"));
    struct buffer name = {0};
    enum failure_code code;
    bool is_known = failure_code_parse(object_get_text(failure, "code", &name), &code);
    terminal_line(stdout, TONE_BAD, "Failed with %s, after %s.", buffer_text(&name), took);
    buffer_free(&name);
    print_member("cause", failure, "message", "");
    print_member("body", failure, "body", "");
    if (is_known) print_advice(code, object_get_integer(failure, "status"));

    int64_t retry_after_ms = object_get_integer(report, "retry_after_ms");
    if (retry_after_ms)
        printf("It asks for a pause of %s, which workers would keep.\n", duration_format(retry_after_ms).text);
    if (span_is(json_member(report, SPAN("retried")), "true") && endpoint->retries)
        printf("A worker would try up to %lld more time%s.\n", PLURAL_ARGS(endpoint->retries));
    else
        puts("A worker would not try again.");
}

static void explain_success(struct span report, const char *took) {
    if (json_member(report, SPAN("more_pages")).data) {
        terminal_line(stdout, TONE_GOOD, "The first page came in %s. More follow, and were not asked for.", took);
        return;
    }
    int64_t bytes = object_get_integer(report, "bytes"), rows = object_get_integer(report, "rows");
    terminal_line(stdout, TONE_GOOD, "Succeeded in %s: %lld row%s, %s.", took, PLURAL_ARGS(rows),
                  size_format(bytes).text);
    struct buffer start = {0};
    print_member("answer", report, "answer",
                 (int64_t)object_get_text(report, "answer", &start).length < bytes ? "…" : "");
    buffer_free(&start);
}

void explain_probe(const struct endpoint *endpoint, struct span report) {
    struct buffer method = {0}, type = {0};
    terminal_line(stdout, TONE_STRONG, "%s: %s %s, as type %s", endpoint->name,
                  object_get_text(report, "method", &method).data, endpoint->url.text,
                  object_get_text(report, "type", &type).data);
    buffer_free(&method);
    buffer_free(&type);
    struct unit_text took = duration_format(object_get_integer(report, "duration_ms"));
    if (json_member(report, SPAN("error")).data)
        explain_failure(endpoint, report, took.text);
    else
        explain_success(report, took.text);
}
