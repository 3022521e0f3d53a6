#include "common/model/read/request.h"

#include <ctype.h>
#include <curl/urlapi.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/model/read/value.h"

enum { MAX_HEADERS = 100 };

static void release_template(void *pattern) { template_free(pattern); }

static void note_secret(void *secrets, const char *name) { lookup_add(secrets, name, name); }

static bool keep_template(struct field field, struct span text, enum template_place place,
                          const struct template **pattern) {
    struct reader *reader = field.reader;
    struct template *parsed = template_parse(text, place, reader->err);
    if (!parsed) return field_blame(field);
    *pattern = arena_adopt(reader->arena, parsed, release_template);
    if (reader->secrets) template_each_secret(parsed, note_secret, reader->secrets);
    return true;
}

bool read_template(struct field field, enum template_place place, const struct template **pattern) {
    if (!field_is_set(field)) return true;
    if (place == TEMPLATE_JSON) return keep_template(field, field.value, place, pattern);
    return field_expect(field, JSON_KIND_STRING) && keep_template(field, field_text(field), place, pattern);
}

bool read_private_template(struct field field, const struct template **pattern) {
    if (!field_is_set(field)) return true;
    if (!read_template(field, TEMPLATE_HEADER, pattern)) return false;
    return template_takes_only_secrets(*pattern) || field_fail(field, "may hold no placeholder but {{secret.NAME}}");
}

/* Where `byte` first stands outside a placeholder, or the text's length. */
static size_t find_outside_placeholders(struct span text, char byte) {
    bool inside = false;
    for (size_t i = 0; i < text.length; i++) {
        if (span_starts_with(span_skip(text, i), inside ? SPAN("}}") : SPAN("{{"))) inside = !inside;
        if (!inside && text.data[i] == byte) return i;
    }
    return text.length;
}

static bool keep_target(struct field field, struct span text, struct target *target) {
    if (find_outside_placeholders(text, '#') < text.length)
        return field_fail(field, "what follows # is never sent; remove it, or write %%23 for the character");
    size_t mark = find_outside_placeholders(text, '?');
    struct span query = span_skip(text, mark + 1);
    if (query.length && !keep_template(field, query, TEMPLATE_URL_QUERY, &target->query)) return false;
    if (mark == 0) return true;

    struct buffer path = {0};
    if (text.data[0] != '/') buffer_append_byte(&path, '/');
    buffer_append(&path, span_head(text, mark));
    bool good = keep_template(field, buffer_span(&path), TEMPLATE_URL_PATH, &target->path);
    buffer_free(&path);
    return good;
}

/* The length of "http://" or "https://" at the start, or 0. */
static size_t scheme_length(const char *text) {
    if (strncasecmp(text, "http://", strlen("http://")) == 0) return strlen("http://");
    return strncasecmp(text, "https://", strlen("https://")) == 0 ? strlen("https://") : 0;
}

bool read_target(struct field field, struct target *target) {
    const char *text = "";
    if (!read_text(field, &text)) return false;
    if (scheme_length(text))
        return field_fail(field, "is added to each endpoint's url; give only a path, like \"/orders\"");
    return keep_target(field, span_trim(span_of(text)), target);
}

/* No message shows the origin, since a mistaken one may hold a password. */
static bool check_origin(struct field field, const char *origin) {
    const char *host = origin + scheme_length(origin);
    if (*host == '\0') return field_fail(field, "has no host; write it like \"http://host:8080/path\"");
    if (strstr(host, "{{"))
        return field_fail(field, "placeholders may stand in the path and the query, not in the host");
    if (strchr(host, '@'))
        return field_fail(field,
                          "move the user and password to \"auth\": {\"basic\": {\"user\": ..., \"password\": ...}}");

    CURLU *parser = curl_url();
    CURLUcode code = curl_url_set(parser, CURLUPART_URL, origin, 0);
    curl_url_cleanup(parser);
    return code == CURLUE_OK || field_fail(field, "has a bad host or port (%s)", curl_url_strerror(code));
}

bool read_url(struct field field, struct url *url) {
    const char *written = "";
    if (!field_require(field, "\"http://host:8080/path\"") || !read_text(field, &written)) return false;
    struct span text = arena_copy(field.reader->arena, span_trim(span_of(written)));
    size_t scheme = scheme_length(text.data);
    if (!scheme) return field_fail(field, "must start with http:// or https://");

    size_t length = scheme + strcspn(text.data + scheme, "/?#");
    char *origin = ARENA_NEW(field.reader->arena, char, length + 1);
    memcpy(origin, text.data, length);
    for (size_t i = 0; i < scheme; i++) origin[i] = (char)tolower((unsigned char)origin[i]);
    *url = (struct url){.text = text.data, .origin = origin, .is_https = scheme == strlen("https://")};
    return check_origin(field, origin) && keep_target(field, span_skip(text, length), &url->target);
}

static bool read_header_name(struct field member, const char **name) {
    if (!read_own_name(member, name)) return false;
    for (const char *at = *name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
            return field_fail(member, "is not a header name; use letters, digits and -, with no space or colon");
    if (strcasecmp(*name, "Content-Length") == 0 || strcasecmp(*name, "Transfer-Encoding") == 0)
        return field_fail(member, "is set for each request from its body; remove it");
    return true;
}

static bool read_header_value(struct field member, const struct template **value) {
    if (field_is(member, JSON_KIND_NUMBER)) return keep_template(member, member.value, TEMPLATE_HEADER, value);
    return read_template(member, TEMPLATE_HEADER, value);
}

/* Those of `inherited` that `own` does not name, then those of `own` that have a value. */
static struct headers overlay(struct headers inherited, struct headers own, struct arena *arena) {
    struct header *list = ARENA_NEW(arena, struct header, inherited.count + own.count);
    size_t count = 0;
    for (size_t i = 0; i < inherited.count; i++)
        if (!headers_find(own, inherited.list[i].name)) list[count++] = inherited.list[i];
    for (size_t i = 0; i < own.count; i++)
        if (own.list[i].value) list[count++] = own.list[i];
    return (struct headers){list, count};
}

struct headers headers_without(struct headers headers, const char *name, struct arena *arena) {
    return overlay(headers, (struct headers){&(struct header){.name = name}, 1}, arena);
}

bool read_headers(struct field field, struct headers *headers) {
    size_t count;
    if (!field_count(field, JSON_KIND_OBJECT, MAX_HEADERS, &count)) return false;
    if (count == 0) return true;

    struct header own[MAX_HEADERS] = {0};
    struct field member;
    for (struct child_walk members = children_of(&field); children_next(&members, &member);) {
        struct header header = {0};
        if (!read_header_name(member, &header.name) || !read_header_value(member, &header.value)) return false;
        if (headers_find((struct headers){own, member.position}, header.name))
            return field_fail(member, "is given twice, and case does not matter in a header's name; keep one");
        own[member.position] = header;
    }
    *headers = overlay(*headers, (struct headers){own, count}, field.reader->arena);
    return true;
}
