#include "common/model/read/step.h"

#include "common/base/alloc.h"
#include "common/json/text.h"
#include "common/model/read/request.h"
#include "common/model/read/value.h"

enum { MAX_EXPECTATIONS = 32, DEFAULT_MAX_PAGES = 100, MAX_PAGES = 100000, MAX_PAGE_NUMBER = 1000000000 };

static bool read_method_and_body(const struct object *object, struct step *step) {
    enum { FIRST_WITHOUT_BODY = 4 };
    static const char *const methods[] = {"POST", "PUT", "PATCH", "QUERY", "GET", "DELETE", "OPTIONS", "HEAD", NULL};
    struct field body = object_get(object, "body");
    int choice = 0;
    if (!read_choice(object_get(object, "method"), methods, &choice) ||
        !read_template(body, TEMPLATE_JSON, &step->body))
        return false;
    step->method = methods[choice];
    step->sends_body = step->body || choice < FIRST_WITHOUT_BODY;
    return !step->body || strcmp(step->method, "HEAD") != 0 || field_fail(body, "a HEAD request has none; remove it");
}

static bool read_expect(struct field field, struct step *step) {
    struct arena *arena = field.reader->arena;
    if (!field_count(field, JSON_KIND_OBJECT, MAX_EXPECTATIONS, &step->expect_count)) return false;
    struct expectation *list = ARENA_NEW(arena, struct expectation, step->expect_count);
    step->expect = list;
    struct field member;
    for (struct child_walk members = children_of(&field); children_next(&members, &member);) {
        struct expectation *expectation = &list[member.position];
        if (!read_path_text(member, member.name, &expectation->path)) return false;
        for (size_t i = 0; i < member.position; i++)
            if (span_is(member.name, list[i].path.text)) return field_fail(member, "is given twice; keep one");
        struct buffer value = {0};
        json_compact(&value, member.value);
        expectation->value = (struct span){arena_adopt(arena, value.data, free), value.length};
    }
    return true;
}

/* Refuses the fields that would have no effect, since they show that another way of paging was meant. */
static bool check_paging_fields(const struct object *object, const struct pages_spec *pages) {
    bool counts = pages->by == PAGING_NUMBER || pages->by == PAGING_OFFSET;
    const char *idle = NULL;
    if (object_has(object, counts ? "next" : "start")) idle = counts ? "next" : "start";
    if (pages->by == PAGING_LINK && object_has(object, "param")) idle = "param";
    if (idle)
        return field_fail(object_get(object, idle), "has no effect with \"by\": %.*s; remove it",
                          SHOWN(object_get(object, "by").value));
    if (pages->size_param && !field_require(object_get(object, "size"), "100")) return false;
    if (pages->size_param && pages->param && strcmp(pages->size_param, pages->param) == 0)
        return field_fail(object_get(object, "size_param"), "is the same as param; give each its own name");
    return pages->by != PAGING_CURSOR || field_require(object_get(object, "next"), "\"meta.next_cursor\"");
}

static bool read_paging_place(struct field field, struct step *step) {
    int in_body = 0;
    if (!read_choice(field, NAMES("query", "body"), &in_body)) return false;
    step->pages.in_body = in_body;
    if (!in_body) return true;
    if (step->pages.by == PAGING_LINK) return field_fail(field, "a link is a whole URL, so nothing goes in the body");
    return step->sends_body || field_fail(field, "a %s request has no body; use \"query\", or set body", step->method);
}

static bool read_pages(struct field field, struct step *step) {
    static const char *const usual_params[] = {
        [PAGING_NUMBER] = "page", [PAGING_OFFSET] = "offset", [PAGING_CURSOR] = "cursor", [PAGING_LINK] = NULL};
    if (!field_is_set(field)) return true;
    struct object object;
    int way = 0, stop = 0;
    if (!object_open(field, NAMES("by", "param", "start", "size", "size_param", "in", "next", "max", "on_max"),
                     &object) ||
        !field_require(object_get(&object, "by"), "\"number\" (or \"offset\", \"cursor\", \"link\")") ||
        !read_choice(object_get(&object, "by"), NAMES("number", "offset", "cursor", "link"), &way) ||
        !read_choice(object_get(&object, "on_max"), NAMES("fail", "stop"), &stop))
        return false;

    enum paging by = (enum paging)(PAGING_NUMBER + way);
    struct pages_spec *pages = &step->pages;
    *pages = (struct pages_spec){.by = by,
                                 .param = usual_params[by],
                                 .start = by == PAGING_NUMBER,
                                 .max = DEFAULT_MAX_PAGES,
                                 .stop_at_max = stop};
    return read_name(object_get(&object, "param"), &pages->param) &&
           read_integer(object_get(&object, "start"), 0, MAX_PAGE_NUMBER, &pages->start) &&
           read_integer(object_get(&object, "size"), 1, MAX_PAGE_NUMBER, &pages->size) &&
           read_name(object_get(&object, "size_param"), &pages->size_param) &&
           read_path(object_get(&object, "next"), &pages->next) &&
           read_int(object_get(&object, "max"), 1, MAX_PAGES, &pages->max) && check_paging_fields(&object, pages) &&
           read_paging_place(object_get(&object, "in"), step);
}

static bool read_rows(struct field field, struct step *step) {
    enum { MAX_PATHS = 32 };
    if (!field_is_set(field) || !field_is(field, JSON_KIND_ARRAY)) return read_path(field, &step->rows);
    size_t count;
    if (!field_count(field, JSON_KIND_ARRAY, MAX_PATHS, &count)) return false;
    if (count == 0) return field_fail(field, "the list is empty; name a path, or leave it out for the whole answer");

    struct json_path *paths = ARENA_NEW(field.reader->arena, struct json_path, count);
    struct child_walk children = children_of(&field);
    for (struct field path; children_next(&children, &path);) {
        if (!read_path(path, &paths[path.position])) return false;
        if (paths[path.position].length == 0 && path.position + 1 < count)
            return field_fail(path, "\"\" is the whole answer, which is always there, so it must come last");
    }
    step->rows = paths[0];
    step->other_rows = paths + 1;
    step->other_rows_count = count - 1;
    return true;
}

bool read_step(const struct object *object, struct step *step) {
    int is_text = 0;
    if (!read_choice(object_get(object, "answer"), NAMES("json", "text"), &is_text)) return false;
    step->text_answer = is_text;
    return read_method_and_body(object, step) && read_target(object_get(object, "path"), &step->path) &&
           read_headers(object_get(object, "headers"), &step->headers) &&
           read_expect(object_get(object, "expect"), step) && read_rows(object_get(object, "rows"), step) &&
           read_boolean(object_get(object, "rows_optional"), &step->rows_optional) &&
           read_pages(object_get(object, "pages"), step);
}
