#include "worker/http/request.h"

#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "worker/http/signature.h"

enum { SMALL_BODY_BYTES = 1024, KEPT_BYTES = 16 << 10 };
/* In "00-<32 of trace id>-<16 of span id>-<2 of flags>". */
enum { TRACE_ID_AT = 3, TRACE_ID_LENGTH = 32, TRACE_FLAGS_AT = 53, TRACE_FLAGS_LENGTH = 2 };

struct builder {
    struct request *request;
    const struct fetch_order *order;
    const struct endpoint *endpoint;
    const struct step *step;
    struct headers step_headers;
    struct template_values values;
    size_t header_count;
    struct failure *failure;
};

static bool expand(struct builder *builder, const struct template *pattern, struct buffer *out) {
    return template_expand(pattern, &builder->values, out, builder->failure);
}

/* Follow with the value, appended to the buffer that it returns, and then end_header. */
static struct buffer *begin_header(struct builder *builder, const char *name) {
    struct buffer *lines = &builder->request->header_lines;
    buffer_append_text(lines, name);
    buffer_append(lines, SPAN(": "));
    return lines;
}

static void end_header(struct builder *builder) {
    buffer_append_byte(&builder->request->header_lines, '\0');
    builder->header_count++;
}

static bool is_configured(const struct builder *builder, const char *name) {
    return headers_find(builder->step_headers, name) || headers_find(builder->endpoint->headers, name);
}

static void add_default(struct builder *builder, const char *name, struct span value) {
    if (is_configured(builder, name)) return;
    buffer_append(begin_header(builder, name), value);
    end_header(builder);
}

static bool add_configured(struct builder *builder, struct headers headers, struct headers overrides) {
    for (size_t i = 0; i < headers.count; i++) {
        if (headers_find(overrides, headers.list[i].name)) continue;
        struct buffer *lines = begin_header(builder, headers.list[i].name);
        size_t value_at = lines->length;
        if (!expand(builder, headers.list[i].value, lines)) return false;
        if (span_trim(span_skip(buffer_span(lines), value_at)).length == 0) {
            buffer_truncate(lines, value_at - strlen(": "));
            buffer_append_byte(lines, ';'); /* libcurl's way to send an empty header rather than drop it. */
        }
        end_header(builder);
    }
    return true;
}

static void remember_credential(struct request *request, struct span user_and_password) {
    base64_append(&request->credentials, user_and_password);
    buffer_append_byte(&request->credentials, '\n');
}

static bool append_basic(struct builder *builder, struct buffer *lines) {
    struct buffer pair = {0};
    bool is_built = expand(builder, builder->endpoint->auth.user, &pair);
    buffer_append_byte(&pair, ':');
    is_built = is_built && expand(builder, builder->endpoint->auth.password, &pair);
    base64_append(lines, buffer_span(&pair));
    remember_credential(builder->request, buffer_span(&pair));
    buffer_free(&pair);
    return is_built;
}

static bool add_authorization(struct builder *builder) {
    const struct auth *auth = &builder->endpoint->auth;
    if (auth->kind == AUTH_NONE || is_configured(builder, "Authorization")) return true;
    struct buffer *lines = begin_header(builder, "Authorization");
    buffer_append_text(lines, auth->kind == AUTH_BASIC ? "Basic " : "Bearer ");
    if (!(auth->kind == AUTH_BASIC ? append_basic(builder, lines) : expand(builder, auth->token, lines))) return false;
    end_header(builder);
    return true;
}

static void add_idempotency_key(struct builder *builder, int page) {
    if (is_configured(builder, "Idempotency-Key")) return;
    struct buffer *lines = begin_header(builder, "Idempotency-Key");
    buffer_append(lines, builder->order->idempotency_key);
    if (page > 1) buffer_printf(lines, "-p%d", page);
    end_header(builder);
}

static void add_traceparent(struct builder *builder, uint64_t span_id) {
    struct span parent = builder->order->traceparent;
    if (parent.length < TRACE_FLAGS_AT + TRACE_FLAGS_LENGTH || is_configured(builder, "traceparent")) return;
    buffer_printf(begin_header(builder, "traceparent"), "00-%.*s-%016" PRIx64 "-%.*s", TRACE_ID_LENGTH,
                  parent.data + TRACE_ID_AT, span_id, TRACE_FLAGS_LENGTH, parent.data + TRACE_FLAGS_AT);
    end_header(builder);
}

static bool add_webhook_headers(struct builder *builder) {
    struct span id = builder->order->idempotency_key;
    int64_t timestamp_s = clock_wall_ms() / 1000;
    buffer_append(begin_header(builder, "webhook-id"), id);
    end_header(builder);
    buffer_append_integer(begin_header(builder, "webhook-timestamp"), timestamp_s);
    end_header(builder);
    if (!builder->endpoint->signing_secret) return true;

    struct buffer secret = {0};
    bool is_signed = expand(builder, builder->endpoint->signing_secret, &secret) &&
                     signature_append(begin_header(builder, "webhook-signature"), buffer_span(&secret), id, timestamp_s,
                                      builder->request->body, builder->failure);
    end_header(builder);
    buffer_free(&secret);
    return is_signed;
}

static void link_headers(struct request *request, size_t count) {
    if (count > request->header_capacity) {
        request->headers = alloc_resize(request->headers, count, sizeof *request->headers);
        request->header_capacity = count;
    }
    char *line = request->header_lines.data;
    for (size_t i = 0; i < count; line += strlen(line) + 1, i++)
        request->headers[i] = (struct curl_slist){line, i + 1 < count ? &request->headers[i + 1] : NULL};
}

static bool build_headers(struct builder *builder, const struct request_source *source) {
    bool wants_json = builder->step && !builder->step->text_answer;
    add_default(builder, "User-Agent", SPAN("muster/" MUSTER_VERSION));
    add_default(builder, "Accept", wants_json ? SPAN("application/json") : SPAN("*/*"));
    add_default(builder, "Accept-Encoding", SPAN("gzip, deflate"));
    if (builder->request->body.data) {
        add_default(builder, "Content-Type", SPAN("application/json"));
        /* Or libcurl waits a second before it sends a large body. */
        if (builder->request->body.length > SMALL_BODY_BYTES) add_default(builder, "Expect", SPAN(""));
    }
    add_idempotency_key(builder, source->pager->pages + 1);
    add_traceparent(builder, source->span_id);
    if (!builder->step && !add_webhook_headers(builder)) return false;
    if (!add_authorization(builder) || !add_configured(builder, builder->endpoint->headers, builder->step_headers) ||
        !add_configured(builder, builder->step_headers, (struct headers){0}))
        return false;
    link_headers(builder->request, builder->header_count);
    return true;
}

static bool build_body(struct builder *builder) {
    struct request *request = builder->request;
    request->body = builder->order->item.data ? builder->order->item : builder->order->query;
    if (builder->step && !builder->step->sends_body) request->body = SPAN_NONE;
    if (!request->body.data || !builder->step || !builder->step->body) return true;
    if (!expand(builder, builder->step->body, &request->built_body)) return false;
    request->body = buffer_span(&request->built_body);
    return true;
}

static bool build_proxy(struct builder *builder) {
    struct request *request = builder->request;
    if (!builder->endpoint->proxy) return true;
    if (!expand(builder, builder->endpoint->proxy, &request->proxy)) return false;
    const char *proxy = buffer_text(&request->proxy);
    const char *scheme_end = strstr(proxy, "://"), *user_end = strrchr(proxy, '@');
    const char *user = scheme_end ? scheme_end + strlen("://") : proxy;
    if (user_end && user_end > user) remember_credential(request, (struct span){user, (size_t)(user_end - user)});
    return true;
}

static void each_buffer(struct request *request, void (*visit)(struct buffer *buffer)) {
    struct buffer *buffers[] = {&request->url,         &request->proxy,        &request->key_password,
                                &request->credentials, &request->header_lines, &request->built_body};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) visit(buffers[i]);
}

static void empty(struct buffer *buffer) { buffer_truncate(buffer, 0); }

static struct template_values values_of(const struct request_source *source) {
    const struct fetch_order *order = source->order;
    return (struct template_values){
        .query = order->query,
        .item = order->item,
        .task = {.id = order->task_id,
                 .type = span_of(source->step ? source->step->name : ""),
                 .endpoint = span_of(source->step ? order->endpoint->name : order->endpoint->listener->name),
                 .round = order->round,
                 .index = order->index},
        .find_secret = secrets_find,
        .secret_ctx = source->secrets,
    };
}

bool request_build(struct request *request, const struct request_source *source, struct failure *failure) {
    const struct step *step = source->step;
    const struct endpoint *endpoint = source->order->endpoint;
    struct builder builder = {.request = request,
                              .order = source->order,
                              .endpoint = endpoint,
                              .step = step,
                              .step_headers = step ? step->headers : (struct headers){0},
                              .values = values_of(source),
                              .failure = failure};
    each_buffer(request, empty);
    request->method = step ? step->method : "POST";
    return url_expand(&endpoint->url, step ? &step->path : NULL, &builder.values, &request->url, failure) &&
           build_body(&builder) &&
           pager_address(source->pager, &request->url, &request->body, &request->built_body, failure) &&
           build_headers(&builder, source) && build_proxy(&builder) &&
           expand(&builder, endpoint->tls.key_password, &request->key_password);
}

static void free_if_large(struct buffer *buffer) {
    if (buffer->capacity > KEPT_BYTES) buffer_free(buffer);
}

void request_trim(struct request *request) { each_buffer(request, free_if_large); }

void request_free(struct request *request) {
    each_buffer(request, buffer_free);
    free(request->headers);
}
