#include "cli/endpoint/mirror.h"

#include "cli/endpoint/splice.h"
#include "common/json/object.h"
#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/model/lookup.h"

struct mirror {
    const struct config *current;
    struct span tag;
    struct buffer surroundings; /* An open object of what an endpoint depends on in the config. */
    struct splice splice;
    struct lookup *listed; /* The names met so far. */
    struct arena arena;
};

static bool holds_tag(struct span tags, struct span tag) {
    struct span element;
    for (struct json_walk walk = json_walk_into(tags); json_next_element(&walk, &element);)
        if (json_kind_of(element) == JSON_KIND_STRING && json_string_is(element, tag)) return true;
    return false;
}

/* The entry on one line, with the tag among its tags. One of the wrong shape is left for the check to refuse. */
static struct span with_tag(struct mirror *mirror, struct span entry) {
    struct span tags = json_member(entry, SPAN("tags"));
    bool has_tags = json_kind_of(tags) == JSON_KIND_ARRAY;
    struct buffer tagged = {0}, line = {0};
    if (json_kind_of(entry) == JSON_KIND_OBJECT &&
        (has_tags ? !holds_tag(tags, mirror->tag) : json_kind_of(tags) == JSON_KIND_NULL)) {
        object_put_members(&tagged, entry, SPAN("{\"tags\":[]}"));
        object_put(&tagged, SPAN("tags"), has_tags ? span_head(tags, tags.length - 1) : SPAN("["));
        if (json_count(tags)) buffer_append_byte(&tagged, ',');
        json_quote(&tagged, mirror->tag);
        buffer_append_byte(&tagged, ']');
        entry = object_close(&tagged);
    }
    json_compact(&line, entry);
    struct span kept = arena_copy(&mirror->arena, buffer_span(&line));
    buffer_free(&tagged);
    buffer_free(&line);
    return kept;
}

/* Alone, so that the error is about this entry and no other. */
static bool check_entry(const struct mirror *mirror, struct span entry, size_t index, struct error *err) {
    struct buffer text = {0};
    buffer_append(&text, buffer_span(&mirror->surroundings));
    object_put(&text, SPAN("endpoints"), SPAN("["));
    buffer_printf(&text, "%s]", entry.data);
    struct config *alone = config_parse(object_close(&text), err);
    buffer_free(&text);
    config_release(alone);
    struct span path = SPAN("endpoints[0]");
    if (alone || !span_starts_with(span_of(err->message), path)) return alone != NULL;
    return error_set(err, ERROR_INPUT, "list[%zu]%s", index, err->message + path.length);
}

static const char *name_of(struct mirror *mirror, struct span entry) {
    struct buffer name = {0};
    const char *kept = arena_copy(&mirror->arena, object_get_text(entry, "name", &name)).data;
    buffer_free(&name);
    return kept;
}

static bool place_entry(struct mirror *mirror, struct span written, size_t index, struct error *err) {
    struct span entry = with_tag(mirror, written);
    const char *name = name_of(mirror, entry);
    bool is_first = lookup_add(mirror->listed, name, name);
    if (!check_entry(mirror, entry, index, err)) return false;
    if (!is_first) return error_set(err, ERROR_INPUT, "list[%zu]: \"%s\" is listed twice", index, name);
    const struct endpoint *present = config_find_endpoint(mirror->current, span_of(name));
    if (present && !endpoint_has_tag(present, mirror->tag))
        return error_set(
            err, ERROR_INPUT,
            "list[%zu]: the config has an endpoint \"%s\" without the tag \"%s\"; give it the tag, or rename one",
            index, name, mirror->tag.data);
    if (present)
        mirror->splice.entries[present->index] = entry;
    else
        splice_add(&mirror->splice, entry);
    return true;
}

static bool place_entries(struct mirror *mirror, const struct mirror_order *order, struct error *err) {
    size_t index = 0, placed = 0;
    struct span entry;
    for (struct json_walk walk = json_walk_into(order->list); json_next_element(&walk, &entry); index++) {
        if (place_entry(mirror, entry, index, err))
            placed++;
        else if (order->on_wrong)
            order->on_wrong(order->ctx, err);
        else
            return false;
    }
    return placed > 0 || index == 0 || error_set(err, ERROR_INPUT, "no entry of the list is a usable endpoint");
}

static void remove_unlisted(struct mirror *mirror) {
    struct endpoint_list tagged = config_find_tag(mirror->current, mirror->tag);
    for (size_t i = 0; i < tagged.count; i++)
        if (!lookup_find(mirror->listed, span_of(tagged.list[i]->name)))
            mirror->splice.entries[tagged.list[i]->index] = SPAN_NONE;
}

struct config *mirror_apply(const struct config *current, const struct mirror_order *order, struct error *err) {
    struct mirror mirror = {.current = current, .tag = span_of(order->tag), .splice = splice_open(current)};
    mirror.listed = lookup_new(&mirror.arena);
    object_put_members(&mirror.surroundings, span_trim(current->text),
                       SPAN("{\"endpoints\":0,\"types\":0,\"listeners\":0}"));
    struct config *config = NULL;
    if (place_entries(&mirror, order, err)) {
        remove_unlisted(&mirror);
        config = splice_finish(&mirror.splice, err);
    }
    splice_free(&mirror.splice);
    buffer_free(&mirror.surroundings);
    arena_free(&mirror.arena);
    return config;
}
