/* A task's rows, from the reader that `muster result` uses too. */
#include "common/engine/result.h"

#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/json/object.h"
#include "dispatcher/api/download.h"
#include "dispatcher/api/problem.h"
#include "dispatcher/api/reception.h"
#include "dispatcher/api/routes.h"

enum { DEFAULT_JSON_ROWS = 1000 };

struct result_body {
    struct span id;
    struct result_request wanted;
    struct result_reader *reader; /* NULL before the first batch, and after the last. */
    struct result_summary summary;
};

static bool begin_body(struct result_body *body, struct store *store, struct buffer *out, struct error *err) {
    body->reader = result_open(store, body->id, body->wanted, &body->summary, err);
    if (!body->reader || body->wanted.format != OUTPUT_JSON) return body->reader != NULL;
    object_put_text(out, "state", span_of(body->summary.state));
    object_put_boolean(out, "partial", body->summary.is_partial);
    object_put_integer(out, "row_count", body->summary.row_count);
    object_put_integer(out, "offset", body->wanted.offset);
    object_start_member(out, SPAN("rows"));
    return true;
}

static bool read_body(void *ctx, struct store *store, struct buffer *out, bool *finished, struct error *err) {
    struct result_body *body = ctx;
    if (!body->reader && !begin_body(body, store, out, err)) return false;
    if (!result_read(body->reader, store, out, finished, err)) return false;
    if (!*finished) return true;
    if (body->wanted.format == OUTPUT_JSON) buffer_append_text(out, "}\n");
    result_close(body->reader); /* Now, so that a slow client holds only the bytes. */
    body->reader = NULL;
    return true;
}

static void add_headers(void *ctx, struct api_request *request) {
    const struct result_body *body = ctx;
    char value[256];
    request_add_header(request, "Muster-State", body->summary.state);
    snprintf(value, sizeof value, "%" PRId64, body->summary.row_count);
    request_add_header(request, "Muster-Row-Count", value);
    if (body->wanted.format != OUTPUT_CSV) return;
    snprintf(value, sizeof value, "attachment; filename=\"%.*s.csv\"", SPAN_ARGS(body->id));
    request_add_header(request, "Content-Disposition", value);
}

static void close_body(void *ctx) {
    struct result_body *body = ctx;
    result_close(body->reader);
    free(body);
}

static bool read_parameters(const struct parameters *parameters, struct result_request *wanted, struct error *err) {
    const char *format = parameter_text(parameters, "format");
    *wanted = (struct result_request){.format = OUTPUT_JSON};
    if (format && (!output_format_parse(span_of(format), &wanted->format) || wanted->format == OUTPUT_TABLE))
        return error_set(err, ERROR_INPUT, "format must be json, ndjson or csv, not \"%.64s\"", format);
    wanted->limit = wanted->format == OUTPUT_JSON ? DEFAULT_JSON_ROWS : RESULT_NO_LIMIT;
    return parameter_integer(parameters, "offset", INT64_MAX, &wanted->offset, err) &&
           parameter_integer(parameters, "limit", RESULT_NO_LIMIT, &wanted->limit, err);
}

static const char *media_type_of(enum output_format format) {
    if (format == OUTPUT_CSV) return "text/csv; charset=utf-8";
    return format == OUTPUT_NDJSON ? "application/x-ndjson" : MEDIA_JSON;
}

void serve_result(struct api_request *request) {
    if (!reception_find_shard(request)) return;
    struct result_request wanted;
    struct error err;
    if (!read_parameters(&request->parameters, &wanted, &err)) {
        request_fail(request, &err);
        return;
    }
    struct result_body *body = NEW(struct result_body);
    *body = (struct result_body){.id = buffer_span(&request->subject), .wanted = wanted};
    download_start(request, (struct source){media_type_of(wanted.format), read_body, add_headers, close_body, body});
}
