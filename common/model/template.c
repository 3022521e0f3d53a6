#include "common/model/template.h"

#include <ctype.h>

#include "common/base/alloc.h"
#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/model/hint.h"
#include "common/model/template_parts.h"

enum { SHOWN_BYTES = 100 };

/* The way to write two braces that open nothing. */
#define QUOTED_BRACES SPAN("{{'{{'}}")

static const char *const ROOTS[] = {"query", "item", "secret", "task", NULL};
static const char *const TASK_FIELDS[] = {"id", "type", "endpoint", "round", "index", NULL};

static int position_in(const char *const *names, struct span name) {
    for (int i = 0; names[i]; i++)
        if (span_is(name, names[i])) return i;
    return -1;
}

static bool check_secret_name(const struct placeholder *placeholder, struct error *err) {
    bool good = placeholder->path.length == 2;
    for (const char *at = good ? secret_name(placeholder) : ""; *at; at++)
        good = good && (isalnum((unsigned char)*at) || *at == '_' || *at == '-');
    return good || error_set(err, ERROR_INPUT, "name the secret in letters, digits, _ and -, like {{secret.API_KEY}}");
}

/* ROOTS and then TASK_FIELDS are in the order of enum source. */
static bool find_source(struct placeholder *placeholder, struct error *err) {
    const struct json_path *path = &placeholder->path;
    struct span root = path->length ? path->names[0] : SPAN("");
    int position = position_in(ROOTS, root);
    if (position < 0)
        return error_set(err, ERROR_INPUT, "a placeholder starts with query, item, task or secret%s",
                         hint_format(hint_among(root, ROOTS)).text);
    placeholder->source = (enum source)position;
    if (placeholder->source == SOURCE_SECRET) return check_secret_name(placeholder, err);
    if (placeholder->source != SOURCE_TASK_ID) return true;

    struct span field = path->length == 2 ? path->names[1] : SPAN("");
    position = position_in(TASK_FIELDS, field);
    if (position < 0)
        return error_set(err, ERROR_INPUT, "task has id, type, endpoint, round and index%s",
                         hint_format(hint_among(field, TASK_FIELDS)).text);
    placeholder->source = (enum source)(SOURCE_TASK_ID + position);
    return true;
}

/* `inside` is what stands between the braces. */
static bool add_placeholder(struct template *pattern, struct span inside, bool is_whole_value, struct error *err) {
    if (pattern->count == pattern->capacity) {
        pattern->capacity = pattern->capacity * 2 + 1;
        pattern->placeholders = alloc_resize(pattern->placeholders, pattern->capacity, sizeof *pattern->placeholders);
    }
    struct span path = span_trim(inside);
    bool optional = path.length && path.data[path.length - 1] == '?';
    path = span_trim(span_head(path, path.length - optional));

    struct placeholder *placeholder = &pattern->placeholders[pattern->count++];
    *placeholder =
        (struct placeholder){.offset = pattern->fixed.length, .optional = optional, .is_whole_value = is_whole_value};
    if (json_path_parse(path, &placeholder->path, err) && find_source(placeholder, err)) return true;
    return error_wrap(err, "{{%.*s}}", SPAN_ARGS(span_head(inside, SHOWN_BYTES)));
}

/* Keeps what is already fit for a URL, its percent escapes included, and encodes the rest. */
static void append_url_text(struct buffer *out, struct span text) {
    for (size_t i = 0; i < text.length; i++) {
        const unsigned char *at = (const unsigned char *)text.data + i;
        bool is_escape = at[0] == '%' && i + 2 < text.length && isxdigit(at[1]) && isxdigit(at[2]);
        if (is_escape || (at[0] && strchr("/?:@!$&'()*+,;=[]", at[0])))
            buffer_append_byte(out, text.data[i]);
        else
            url_escape(out, (struct span){text.data + i, 1});
    }
}

static void add_fixed(struct template *pattern, struct span text) {
    if (pattern->place == TEMPLATE_JSON)
        json_escape(&pattern->fixed, text);
    else if (pattern->place == TEMPLATE_HEADER)
        buffer_append(&pattern->fixed, text);
    else
        append_url_text(&pattern->fixed, text);
}

/* Where `pair` first stands, or the text's length. */
static size_t find_pair(struct span text, const char *pair) {
    const char *found = text.length ? memmem(text.data, text.length, pair, 2) : NULL;
    return found ? (size_t)(found - text.data) : text.length;
}

/* Of a run of braces, the last two open the placeholder. */
static size_t find_opening(struct span text) {
    size_t at = find_pair(text, "{{");
    while (at + 2 < text.length && text.data[at + 2] == '{') at++;
    return at;
}

static bool add_text(struct template *pattern, struct span text, struct error *err) {
    for (;;) {
        size_t opening = find_opening(text);
        add_fixed(pattern, span_head(text, opening));
        text = span_skip(text, opening);
        if (text.length == 0) return true;
        if (span_starts_with(text, QUOTED_BRACES)) {
            add_fixed(pattern, SPAN("{{"));
            text = span_skip(text, QUOTED_BRACES.length);
            continue;
        }
        size_t closing = find_pair(text, "}}");
        struct span inside = span_skip(span_head(text, closing), 2);
        if (closing == text.length || find_pair(inside, "{{") < inside.length)
            return error_set(err, ERROR_INPUT, "\"%.*s\" is not closed; add }}, or write {{'{{'}} for two plain braces",
                             SPAN_ARGS(span_head(text, SHOWN_BYTES)));
        if (!add_placeholder(pattern, inside, false, err)) return false;
        text = span_skip(text, closing + 2);
    }
}

static bool is_one_placeholder(struct span text) {
    return text.length >= 4 && find_opening(text) == 0 && find_pair(text, "}}") == text.length - 2 &&
           find_pair(span_skip(text, 2), "{{") == text.length - 2;
}

static bool add_json_string(struct template *pattern, struct span string, bool is_key, struct error *err) {
    struct buffer unquoted = {0};
    json_unquote(&unquoted, string);
    struct span text = buffer_span(&unquoted);
    bool good = true;
    if (find_opening(text) == text.length) {
        buffer_append(&pattern->fixed, string);
    } else if (!is_key && is_one_placeholder(text)) {
        good = add_placeholder(pattern, (struct span){text.data + 2, text.length - 4}, true, err);
    } else {
        buffer_append_byte(&pattern->fixed, '"');
        good = add_text(pattern, text, err);
        buffer_append_byte(&pattern->fixed, '"');
    }
    buffer_free(&unquoted);
    return good;
}

static bool add_json(struct template *pattern, struct span text, struct error *err) {
    struct span value;
    if (!json_check(text, &value, err)) return false;
    struct buffer compact = {0};
    json_compact(&compact, value);
    bool good = true;
    for (const char *at = buffer_text(&compact); good && *at; at++) {
        if (*at != '"') {
            buffer_append_byte(&pattern->fixed, *at);
            continue;
        }
        const char *opening = at++;
        while (*at != '"') at += *at == '\\' ? 2 : 1;
        good = add_json_string(pattern, (struct span){opening, (size_t)(at + 1 - opening)}, at[1] == ':', err);
    }
    buffer_free(&compact);
    return good;
}

static bool fill(struct template *pattern, struct span text, struct error *err) {
    if (pattern->place == TEMPLATE_JSON) return add_json(pattern, text, err);
    if (text_has_control(text)) return error_set(err, ERROR_INPUT, "remove the line break or other control character");
    if (pattern->place == TEMPLATE_URL_PATH && has_dot_segment(text))
        return error_set(err, ERROR_INPUT, "a URL segment may not be . or ..; write the path out in full");
    return add_text(pattern, text, err);
}

struct template *template_parse(struct span text, enum template_place place, struct error *err) {
    struct template *pattern = NEW(struct template);
    pattern->place = place;
    pattern->text = span_copy(text);
    if (fill(pattern, text, err)) return pattern;
    template_free(pattern);
    return NULL;
}

void template_free(struct template *pattern) {
    if (!pattern) return;
    for (size_t i = 0; i < pattern->count; i++) json_path_free(&pattern->placeholders[i].path);
    free(pattern->placeholders);
    buffer_free(&pattern->fixed);
    free(pattern->text);
    free(pattern);
}

const char *template_text(const struct template *pattern) { return pattern ? pattern->text : ""; }

bool template_takes_only_secrets(const struct template *pattern) {
    for (size_t i = 0; i < pattern->count; i++)
        if (pattern->placeholders[i].source != SOURCE_SECRET) return false;
    return true;
}

void template_each_secret(const struct template *pattern, void (*visit)(void *ctx, const char *name), void *ctx) {
    for (size_t i = 0; pattern && i < pattern->count; i++) {
        const struct placeholder *placeholder = &pattern->placeholders[i];
        if (placeholder->source == SOURCE_SECRET && !placeholder->optional) visit(ctx, secret_name(placeholder));
    }
}
