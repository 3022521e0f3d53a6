#include "common/rows/extract.h"

#include "common/json/text.h"

struct row_walk row_walk_page(const struct step *step, struct span page) {
    return (struct row_walk){.step = step, .only_page = span_trim(page)};
}

struct row_walk row_walk_answer(const struct step *step, struct span answer) {
    answer = span_trim(answer);
    if (step->pages.by == PAGING_NONE || json_kind_of(answer) != JSON_KIND_ARRAY) return row_walk_page(step, answer);
    return (struct row_walk){.step = step, .pages = json_walk_into(answer)};
}

void row_walk_close(struct row_walk *walk) { buffer_free(&walk->unwrapped); }

/* Spares ordinary text the cost of being unquoted. */
static bool may_hold_json(struct span value) {
    return json_kind_of(value) == JSON_KIND_STRING && strchr("[{ \\", value.data[1]);
}

/* The array or object that a string holds, or else `value` itself. */
static struct span unwrap(struct span value, struct buffer *unwrapped) {
    if (!may_hold_json(value)) return value;
    struct buffer text = {0};
    json_unquote(&text, value);
    struct span inner;
    struct error not_json;
    if (!json_check(buffer_span(&text), &inner, &not_json) || !strchr("[{", inner.data[0])) {
        buffer_free(&text);
        return value;
    }
    buffer_free(unwrapped);
    *unwrapped = text;
    return inner;
}

struct span page_find(const struct json_path *path, struct span page, struct buffer *unwrapped) {
    struct span value = page;
    for (size_t i = 0; value.data && i < path->length; i++)
        value = json_path_find(&(struct json_path){.names = &path->names[i], .length = 1}, unwrap(value, unwrapped));
    return value;
}

static struct span find_rows(struct row_walk *walk, struct span page) {
    const struct step *step = walk->step;
    struct span rows = page_find(&step->rows, page, &walk->unwrapped);
    for (size_t i = 0; !rows.data && i < step->other_rows_count; i++)
        rows = page_find(&step->other_rows[i], page, &walk->unwrapped);
    return rows.data ? unwrap(rows, &walk->unwrapped) : SPAN_NONE;
}

/* Gives a lone value once, or else a container's next element. */
static bool take(struct span *only, struct json_walk *many, struct span *value) {
    if (!only->data) return many->rest.data && json_next_element(many, value);
    *value = *only;
    *only = SPAN_NONE;
    return true;
}

static bool turn_page(struct row_walk *walk) {
    struct span page;
    walk->rows = (struct json_walk){0};
    if (walk->lacks_path || !take(&walk->only_page, &walk->pages, &page)) return false;
    walk->pages_read++;

    struct span rows = find_rows(walk, page);
    if (!rows.data)
        walk->lacks_path = !walk->step->rows_optional;
    else if (json_kind_of(rows) == JSON_KIND_ARRAY)
        walk->rows = json_walk_into(rows);
    else if (json_kind_of(rows) != JSON_KIND_NULL && !span_is(rows, "\"\""))
        walk->only_row = rows;
    return true;
}

bool row_walk_next(struct row_walk *walk, struct span *row) {
    while (!take(&walk->only_row, &walk->rows, row))
        if (!turn_page(walk)) return false;
    walk->count++;
    return true;
}
