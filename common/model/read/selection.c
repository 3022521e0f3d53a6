#include "common/model/read/selection.h"

#include "common/base/alloc.h"
#include "common/model/bits.h"
#include "common/model/read/sections.h"

struct chooser {
    const struct config *config;
    const struct type *type; /* Or NULL. */
    struct selection selection;
    size_t capacity;
    uint8_t *named; /* The endpoints given by name. */
    uint8_t *tags;  /* The tags already expanded, so that repeating one costs nothing. */
};

static bool is_allowed(const struct chooser *chooser, const struct endpoint *endpoint) {
    return !chooser->type || !chooser->type->allowed || bits_has(chooser->type->allowed, endpoint->index);
}

static void choose(struct chooser *chooser, const struct endpoint *endpoint) {
    struct selection *selection = &chooser->selection;
    if (bits_has(selection->bits, endpoint->index)) return;
    bits_add(selection->bits, endpoint->index);
    if (selection->count == chooser->capacity) {
        chooser->capacity = chooser->capacity * 2 + 32;
        selection->list = alloc_resize(selection->list, chooser->capacity, sizeof(const struct endpoint *));
    }
    selection->list[selection->count++] = endpoint;
}

static struct field as_unknown(struct field field) {
    field.reader->code = REFUSAL_UNKNOWN_ENDPOINT;
    return field;
}

static bool choose_tag(struct chooser *chooser, struct field field, struct span name) {
    const struct lookup *tags = chooser->config->index->tags;
    const struct tag *tag = lookup_find(tags, name);
    if (!tag)
        return field_fail(as_unknown(field), "no endpoint has the tag \"%.*s\"%s", SHOWN(name),
                          hint_format(lookup_hint(tags, name)).text);
    if (bits_has(chooser->tags, tag->index)) return true;
    bits_add(chooser->tags, tag->index);

    bool found = false;
    for (size_t i = 0; i < tag->count; i++) {
        if (!is_allowed(chooser, tag->members[i])) continue;
        choose(chooser, tag->members[i]);
        found = true;
    }
    return found || field_fail(as_unknown(field), "no endpoint of the type \"%s\" has the tag \"%.*s\"",
                               chooser->type ? chooser->type->name : "", SHOWN(name));
}

static bool choose_element(struct chooser *chooser, struct field field) {
    if (!field_expect(field, JSON_KIND_STRING)) return false;
    const struct config_index *index = chooser->config->index;
    struct span name = field_text(field);
    const struct endpoint *endpoint = lookup_find(index->endpoints, name);
    if (!endpoint && span_starts_with(name, SPAN("@"))) return choose_tag(chooser, field, span_skip(name, 1));
    if (!endpoint && lookup_find(index->tags, name))
        return field_fail(as_unknown(field), "unknown endpoint \"%.*s\"; for the tag, write \"@%.*s\"", SHOWN(name),
                          SHOWN(name));
    if (!endpoint)
        return field_fail(as_unknown(field), "unknown endpoint \"%.*s\"%s", SHOWN(name),
                          hint_format(lookup_hint(index->endpoints, name)).text);
    if (!is_allowed(chooser, endpoint))
        return field_fail(as_unknown(field), "\"%s\" is not among the endpoints of the type \"%s\"", endpoint->name,
                          chooser->type->name);
    /* Dropping the repeat would silently renumber the subtasks after it. */
    if (bits_has(chooser->named, endpoint->index))
        return field_fail(field, "\"%s\" is named twice; to call it several times, use items", endpoint->name);
    bits_add(chooser->named, endpoint->index);
    choose(chooser, endpoint);
    return true;
}

bool read_selection(struct field field, const struct config *config, const struct type *type,
                    struct selection *selection) {
    if (!field_expect(field, JSON_KIND_ARRAY)) return false;
    size_t set_size = bits_size(config->endpoint_count);
    uint8_t *sets = NEW_ARRAY(uint8_t, 2 * set_size + bits_size(lookup_count(config->index->tags)));
    struct chooser chooser = {
        .config = config, .type = type, .selection.bits = sets, .named = sets + set_size, .tags = sets + 2 * set_size};

    bool good = true;
    struct field element;
    for (struct child_walk elements = children_of(&field); good && children_next(&elements, &element);)
        good = choose_element(&chooser, element);
    if (good && chooser.selection.count > 0) {
        *selection = chooser.selection;
        return true;
    }
    free(chooser.selection.list);
    free(sets);
    return good && field_fail(field, "is empty; name an endpoint or an @tag, or leave it out");
}
