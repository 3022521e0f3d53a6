#include "common/model/task.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/base/utf8.h"
#include "common/json/text.h"
#include "common/model/read/sections.h"
#include "common/model/read/selection.h"
#include "common/model/read/step.h"
#include "common/model/read/terms.h"
#include "common/model/units.h"

/* Every worker that runs the task holds its plan, so a task may not make that large. */
enum { MAX_MERGE_BYTES = 256 << 10 };

static const char *const TASK_FIELDS[] = {"id",    "query",      "type",        "endpoints", "items",
                                          "merge", TERMS_FIELDS, "traceparent", NULL};

bool task_id_is_valid(struct span id) {
    for (size_t i = 0; i < id.length; i++) {
        unsigned char byte = (unsigned char)id.data[i];
        if (byte == '\0' || byte >= 0x80 || (!isalnum(byte) && !strchr("_.:-{}", byte))) return false;
    }
    return id.length >= 1 && id.length <= TASK_MAX_ID_LENGTH;
}

bool traceparent_is_valid(struct span text) {
    static const char shape[] = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
    enum { TRACE_AT = 3, TRACE_DIGITS = 32, PARENT_AT = 36, PARENT_DIGITS = 16 };
    if (text.length != TRACEPARENT_LENGTH) return false;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        bool is_hex = (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'f');
        if (shape[i] == '-' ? byte != '-' : !is_hex) return false;
    }
    return !span_starts_with(text, SPAN("ff")) && strspn(text.data + TRACE_AT, "0") < TRACE_DIGITS &&
           strspn(text.data + PARENT_AT, "0") < PARENT_DIGITS;
}

static bool is_whole_string(struct span text) {
    struct error ignored;
    return json_kind_of(text) == JSON_KIND_STRING && json_check(text, &text, &ignored);
}

/* Looks for the id in a text that may be broken or cut short, so that the refusal can reach whoever waits on it. */
static void salvage_id(struct span text, struct refusal *refusal) {
    refusal->id[0] = '\0';
    refusal->id_is_valid = false;
    if (json_kind_of(text) != JSON_KIND_OBJECT) return;
    struct span key, value;
    for (struct json_walk walk = json_walk_into(text); json_next_member(&walk, &key, &value);) {
        if (!is_whole_string(key) || !json_string_is(key, SPAN("id"))) continue;
        if (!is_whole_string(value)) return;
        struct buffer id = {0};
        json_unquote(&id, value);
        utf8_copy_clean(refusal->id, sizeof refusal->id, buffer_span(&id));
        refusal->id_is_valid = task_id_is_valid(buffer_span(&id));
        buffer_free(&id);
        return;
    }
}

void task_refuse_oversized(struct span head, size_t length, struct refusal *refusal) {
    salvage_id(span_trim(utf8_skip_bom(span_head(head, TASK_HEAD_BYTES))), refusal);
    refusal_set(refusal, REFUSAL_TOO_LARGE, "the task is %zu bytes, and the most is %s; split it into several", length,
                size_format(TASK_MAX_BYTES).text);
}

/* Marks what a failure of this field is to be called. */
static struct field refused_as(enum refusal_code code, struct field field) {
    field.reader->code = code;
    return field;
}

static bool read_id(struct field field, enum id_rule rule, struct task *task) {
    if (!field_is_set(field))
        return rule == ID_OPTIONAL || field_require(refused_as(REFUSAL_BAD_ID, field), "\"report-42\"");
    if (!field_is(field, JSON_KIND_STRING)) return field_expect(refused_as(REFUSAL_BAD_ID, field), JSON_KIND_STRING);
    struct span id = field_text(field);
    if (!task_id_is_valid(id))
        return field_fail(refused_as(REFUSAL_BAD_ID, field), "must be 1 to %d ASCII letters, digits and _ . : - { }",
                          TASK_MAX_ID_LENGTH);
    memcpy(task->id, id.data, id.length);
    return true;
}

static bool choose_type(struct field field, const struct config *config, struct task *task) {
    if (field_is_set(field) && !field_expect(field, JSON_KIND_STRING)) return false;
    struct span name = field_is_set(field) ? field_text(field) : SPAN("default");
    task->type = config_find_type(config, name);
    if (task->type) return true;
    if (!field_is_set(field))
        return field_fail(refused_as(REFUSAL_UNKNOWN_TYPE, field),
                          "is missing, and the config has no type \"default\"; name one, like \"%s\"",
                          config->types[0].name);
    return field_fail(refused_as(REFUSAL_UNKNOWN_TYPE, field), "unknown type \"%.*s\"%s", SHOWN(name),
                      hint_format(lookup_hint(config->index->types, name)).text);
}

static bool choose_endpoints(struct field field, const struct config *config, struct task *task) {
    struct endpoint_list chosen = task->type->endpoints;
    if (field_is_set(field)) {
        struct selection selection;
        if (!read_selection(field, config, task->type, &selection)) return false;
        free(selection.bits);
        task->own_endpoints = selection.list;
        chosen = (struct endpoint_list){selection.list, selection.count};
    }
    task->endpoints = chosen.list;
    task->endpoint_count = (uint32_t)chosen.count;
    return chosen.count > 0 || field_fail(refused_as(REFUSAL_UNKNOWN_ENDPOINT, field),
                                          "the config has none yet; add one with `muster endpoint add`");
}

static bool count_subtasks(struct field items, struct task *task) {
    if (field_is_set(items) && !field_expect(items, JSON_KIND_ARRAY)) return false;
    task->items = field_is_set(items) ? items.value : task->type->items;
    task->item_count = (uint32_t)json_count(task->items);
    uint64_t total = (uint64_t)task->endpoint_count * (task->items.data ? task->item_count : 1);
    task->total = (uint32_t)total;
    return total <= TASK_MAX_SUBTASKS ||
           field_fail(refused_as(REFUSAL_TOO_LARGE, items),
                      "would make %" PRIu64 " subtasks, and the most is %d; split the task into several", total,
                      TASK_MAX_SUBTASKS);
}

static bool settle_terms(const struct object *object, struct task *task) {
    struct terms *terms = &task->terms;
    *terms = task->type->terms;
    if (!read_terms(object, terms)) return false;
    if (terms->max_bytes > task->type->terms.max_bytes)
        return field_fail(object_get(object, "max_bytes"),
                          "is above the %s that its type allows; only the config can raise it",
                          size_format(task->type->terms.max_bytes).text);

    bool is_chain = task->type->step_count > 1;
    if (terms->require == REQUIRE_UNSET) terms->require = task->items.data || is_chain ? REQUIRE_ALL : 1;
    if (task->total == 0) terms->require = REQUIRE_ALL;
    return is_chain || terms->require <= (int64_t)task->total ||
           field_fail(object_get(object, "require"),
                      "%" PRId64 " can never be met, since the subtasks number %" PRIu32 "; lower it, or write \"all\"",
                      terms->require, task->total);
}

static bool choose_plan(struct field merge, struct task *task) {
    task->step_count = task->type->step_count;
    task->has_merge = task->type->has_merge || field_is_set(merge);
    task->plan = task->type->plan;
    if (!field_is_set(merge)) return true;
    if (merge.value.length > MAX_MERGE_BYTES)
        return field_fail(refused_as(REFUSAL_TOO_LARGE, merge), "may be at most %s", size_format(MAX_MERGE_BYTES).text);
    struct merge_spec checked;
    if (!read_merge(merge, &checked)) return false;
    write_plan(&task->own_plan, task->type->steps, merge.value);
    task->plan = buffer_span(&task->own_plan);
    return true;
}

/* A malformed one is ignored, as W3C Trace Context asks. */
static void keep_traceparent(struct field field, struct task *task) {
    struct span text = field_is(field, JSON_KIND_STRING) ? span_trim(field_text(field)) : SPAN("");
    if (traceparent_is_valid(text)) memcpy(task->traceparent, text.data, text.length);
}

static bool read_task(struct field root, const struct config *config, enum id_rule id_rule, struct task *task) {
    if (!field_is(root, JSON_KIND_OBJECT))
        return field_fail(root, "a task is an object, like {\"id\": \"a1\", \"query\": {}}, not %s",
                          json_kind_name(json_kind_of(root.value)));
    struct object object;
    if (!object_open(root, TASK_FIELDS, &object)) return false;
    struct span query = object_get(&object, "query").value;
    task->query = query.data ? query : SPAN("{}");
    keep_traceparent(object_get(&object, "traceparent"), task);
    return read_id(object_get(&object, "id"), id_rule, task) &&
           choose_type(object_get(&object, "type"), config, task) &&
           choose_endpoints(object_get(&object, "endpoints"), config, task) &&
           count_subtasks(object_get(&object, "items"), task) && settle_terms(&object, task) &&
           choose_plan(object_get(&object, "merge"), task);
}

bool task_parse(struct span text, const struct config *config, enum id_rule id_rule, struct task *task,
                struct refusal *refusal) {
    *task = (struct task){0};
    if (text.length > TASK_MAX_BYTES) {
        task_refuse_oversized(text, text.length, refusal);
        return false;
    }
    text = utf8_skip_bom(text);
    struct error err;
    struct arena scratch = {0};
    struct reader reader = {.arena = &scratch, .err = &err, .code = REFUSAL_BAD_TASK};
    struct field root = {.reader = &reader};
    bool is_json = json_check(text, &root.value, &err);
    bool good = is_json && read_task(root, config, id_rule, task);
    arena_free(&scratch);
    if (good) {
        task->digest = token_digest(root.value);
        return true;
    }
    task_free(task);
    salvage_id(span_trim(text), refusal);
    if (!is_json) return refusal_set(refusal, REFUSAL_BAD_JSON, "not valid JSON: %s", err.message);
    return refusal_set(refusal, reader.code, "%s", err.message);
}

void task_free(struct task *task) {
    free(task->own_endpoints);
    buffer_free(&task->own_plan);
    *task = (struct task){0};
}
