#include <ctype.h>

#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/model/template_parts.h"

/* What a placeholder stands for. Absent `bytes` mean that it is missing. */
struct found {
    struct span bytes;
    bool is_json; /* Else bare text. */
};

struct expansion {
    enum template_place place;
    const struct template_values *values;
    struct buffer *out;
    struct failure *failure;
    struct buffer scratch;
};

void url_escape(struct buffer *out, struct span text) {
    static const char digits[] = "0123456789ABCDEF";
    char *start = buffer_reserve(out, text.length * 3), *to = start;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if ((byte < 0x80 && isalnum(byte)) || byte == '-' || byte == '.' || byte == '_' || byte == '~') {
            *to++ = (char)byte;
        } else {
            *to++ = '%';
            *to++ = digits[byte >> 4];
            *to++ = digits[byte & 0xf];
        }
    }
    buffer_advance(out, (size_t)(to - start));
}

bool text_has_control(struct span text) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    for (size_t i = 0; i < text.length; i++) {
        if (bytes[i] < ' ' || bytes[i] == 0x7f) return true;
        if (i > 0 && bytes[i - 1] == 0xc2 && bytes[i] >= 0x80 && bytes[i] <= 0x9f) return true;
    }
    return false;
}

static bool take_dot(struct span *text) {
    size_t length = span_starts_with(*text, SPAN(".")) ? 1 : 0;
    if (span_is_like(span_head(*text, 3), "%2e")) length = 3;
    *text = span_skip(*text, length);
    return length > 0;
}

bool has_dot_segment(struct span path) {
    for (struct span segment; span_split(&path, '/', &segment);)
        if (take_dot(&segment) && (segment.length == 0 || (take_dot(&segment) && segment.length == 0))) return true;
    return false;
}

static struct found find_within(const struct placeholder *placeholder, struct span root) {
    struct json_path below = {.names = placeholder->path.names + 1, .length = placeholder->path.length - 1};
    return (struct found){json_path_find(&below, root), true};
}

static struct found find_number(struct expansion *expansion, int64_t number) {
    buffer_append_integer(&expansion->scratch, number);
    return (struct found){buffer_span(&expansion->scratch), true};
}

static struct found find(struct expansion *expansion, const struct placeholder *placeholder) {
    const struct template_values *values = expansion->values;
    switch (placeholder->source) {
    case SOURCE_QUERY:
        return find_within(placeholder, values->query);
    case SOURCE_ITEM:
        return find_within(placeholder, values->item);
    case SOURCE_SECRET:
        if (!values->find_secret) break;
        return (struct found){values->find_secret(values->secret_ctx, secret_name(placeholder)), false};
    case SOURCE_TASK_ID:
        return (struct found){values->task.id, false};
    case SOURCE_TASK_TYPE:
        return (struct found){values->task.type, false};
    case SOURCE_TASK_ENDPOINT:
        return (struct found){values->task.endpoint, false};
    case SOURCE_TASK_ROUND:
        return find_number(expansion, values->task.round);
    case SOURCE_TASK_INDEX:
        return find_number(expansion, values->task.index);
    }
    return (struct found){SPAN_NONE, false};
}

static bool fail_missing(struct expansion *expansion, const struct placeholder *placeholder) {
    const char *path = placeholder->path.text;
    if (placeholder->source == SOURCE_SECRET)
        return failure_set(expansion->failure, FAILURE_BAD_REQUEST,
                           "{{%s}} is not set on this worker; set MUSTER_SECRET_%s, or give it as a systemd credential",
                           path, secret_name(placeholder));
    if (placeholder->source == SOURCE_ITEM && !expansion->values->item.data)
        return failure_set(expansion->failure, FAILURE_BAD_REQUEST, "{{%s}} needs an item; give the task `items`",
                           path);
    return failure_set(expansion->failure, FAILURE_BAD_REQUEST,
                       "{{%s}} has no value; send one, or write {{%s?}} in the config to make it optional", path, path);
}

/* A string gives its text, and any other JSON value its own spelling. */
static struct span as_text(struct found found, struct buffer *scratch) {
    if (!found.is_json) return found.bytes;
    enum json_kind kind = json_kind_of(found.bytes);
    if (kind == JSON_KIND_STRING)
        json_unquote(scratch, found.bytes);
    else if (kind == JSON_KIND_ARRAY || kind == JSON_KIND_OBJECT)
        json_compact(scratch, found.bytes);
    else
        return found.bytes;
    return buffer_span(scratch);
}

static void append_whole_value(struct buffer *out, struct found found) {
    if (!found.bytes.data)
        buffer_append(out, SPAN("null"));
    else if (found.is_json)
        buffer_append(out, found.bytes);
    else
        json_quote(out, found.bytes);
}

static bool append_text(struct expansion *expansion, const struct placeholder *placeholder, struct span text) {
    if (expansion->place == TEMPLATE_JSON)
        json_escape(expansion->out, text);
    else if (expansion->place != TEMPLATE_HEADER)
        url_escape(expansion->out, text);
    else if (!text_has_control(text))
        buffer_append(expansion->out, text);
    else
        return failure_set(expansion->failure, FAILURE_BAD_REQUEST,
                           "{{%s}} holds a line break or other control character, which a header cannot carry",
                           placeholder->path.text);
    return true;
}

static bool append_placeholder(struct expansion *expansion, const struct placeholder *placeholder) {
    buffer_truncate(&expansion->scratch, 0);
    struct found found = find(expansion, placeholder);
    if (!found.bytes.data && !placeholder->optional) return fail_missing(expansion, placeholder);
    if (placeholder->is_whole_value) {
        append_whole_value(expansion->out, found);
        return true;
    }
    bool is_null = found.is_json && json_kind_of(found.bytes) == JSON_KIND_NULL;
    if (!found.bytes.data || (is_null && placeholder->optional)) return true;
    return append_text(expansion, placeholder, as_text(found, &expansion->scratch));
}

bool template_expand(const struct template *pattern, const struct template_values *values, struct buffer *out,
                     struct failure *failure) {
    if (!pattern) return true;
    struct expansion expansion = {.place = pattern->place, .values = values, .out = out, .failure = failure};
    struct span fixed = buffer_span(&pattern->fixed);
    size_t start = out->length, copied = 0;
    bool good = true;
    for (size_t i = 0; good && i < pattern->count; i++) {
        const struct placeholder *placeholder = &pattern->placeholders[i];
        buffer_append(out, span_skip(span_head(fixed, placeholder->offset), copied));
        copied = placeholder->offset;
        good = append_placeholder(&expansion, placeholder);
    }
    buffer_free(&expansion.scratch);
    if (!good) return false;

    buffer_append(out, span_skip(fixed, copied));
    if (pattern->place == TEMPLATE_URL_PATH && pattern->count && has_dot_segment(span_skip(buffer_span(out), start)))
        return failure_set(failure, FAILURE_BAD_REQUEST,
                           "a value in %s makes the URL segment . or .., which is not allowed", pattern->text);
    return true;
}
