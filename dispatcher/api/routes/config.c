/* The names in the config, from which a page builds its forms. URLs, headers and bodies stay out. */
#include "common/json/text.h"
#include "dispatcher/api/report.h"
#include "dispatcher/api/routes.h"

static void put_text(struct buffer *out, const char *lead, const char *text) {
    buffer_append_text(out, lead);
    if (text)
        json_quote(out, span_of(text));
    else
        buffer_append_text(out, "null");
}

static void write_type(const struct config *config, const struct type *type, struct buffer *out) {
    put_text(out, "{\"name\":", type->name);
    put_text(out, ",\"description\":", type->description);
    put_text(out, ",\"then\":", type->then ? type->then->name : NULL);
    buffer_printf(out, ",\"merges\":%s,\"endpoints\":", type->has_merge ? "true" : "false");
    if (type->endpoints.count == config->endpoint_count) {
        buffer_append_text(out, "null}");
        return;
    }
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < type->endpoints.count; i++) put_text(out, i ? "," : "", type->endpoints.list[i]->name);
    buffer_append_text(out, "]}");
}

static void write_endpoint(const struct endpoint *endpoint, struct buffer *out) {
    put_text(out, "{\"name\":", endpoint->name);
    put_text(out, ",\"description\":", endpoint->description);
    put_text(out, ",\"pool\":", endpoint->pool->name);
    buffer_append_text(out, ",\"tags\":[");
    for (size_t i = 0; i < endpoint->tag_count; i++) put_text(out, i ? "," : "", endpoint->tags[i]);
    buffer_append_text(out, "]}");
}

static bool write_config(const struct report_input *input, struct store *store, struct buffer *out, struct error *err) {
    (void)store, (void)err;
    const struct config *config = input->config;
    buffer_printf(out, "{\"digest\":\"%s\",\"types\":[", config->digest.text);
    for (size_t i = 0; i < config->type_count; i++) {
        if (i) buffer_append_byte(out, ',');
        write_type(config, &config->types[i], out);
    }
    buffer_append_text(out, "],\"endpoints\":[");
    for (size_t i = 0; i < config->endpoint_count; i++) {
        if (i) buffer_append_byte(out, ',');
        write_endpoint(&config->endpoints[i], out);
    }
    buffer_append_text(out, "]}\n");
    return true;
}

void serve_config(struct api_request *request) {
    report_start(request, &(struct report){.write = write_config, .media_type = MEDIA_JSON, .needs_config = true});
}
