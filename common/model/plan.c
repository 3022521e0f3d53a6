/* A plan's text is {"steps": [...], "merge": {...}}. A step is its type's fields as the config had them, with `name`
 * added and `endpoints` resolved. Without "steps", the one step is the empty default type. */
#include "common/model/plan.h"

#include "common/base/alloc.h"
#include "common/json/text.h"
#include "common/model/read/sections.h"
#include "common/model/read/step.h"
#include "common/model/read/value.h"

void write_plan(struct buffer *out, struct span steps, struct span merge) {
    buffer_append_byte(out, '{');
    buffer_append(out, steps);
    if (merge.data) {
        buffer_append_text(out, steps.length ? ",\"merge\":" : "\"merge\":");
        json_compact(out, merge);
    }
    buffer_append_byte(out, '}');
}

static bool read_stored_step(struct field field, struct step *step) {
    struct object object;
    step->name = "default";
    return object_open(field, NAMES("name", "endpoints", STEP_FIELDS), &object) &&
           read_name(object_get(&object, "name"), &step->name) && read_step(&object, step) &&
           read_names(object_get(&object, "endpoints"), CONFIG_MAX_ENDPOINTS, &step->endpoints, &step->endpoint_count);
}

static bool read_steps(struct field field, struct plan *plan) {
    size_t count;
    if (!field_count(field, JSON_KIND_ARRAY, PLAN_MAX_STEPS, &count)) return false;
    plan->step_count = count ? (int)count : 1;
    struct step *steps = ARENA_NEW(plan->arena, struct step, (size_t)plan->step_count);
    plan->steps = steps;
    if (count == 0) return read_stored_step((struct field){.reader = field.reader}, steps);

    struct field element;
    for (struct child_walk elements = children_of(&field); children_next(&elements, &element);)
        if (!read_stored_step(element, &steps[element.position])) return false;
    return true;
}

static bool read_plan(struct field root, struct plan *plan) {
    struct object top;
    if (!field_expect(root, JSON_KIND_OBJECT) || !object_open(root, NAMES("steps", "merge"), &top)) return false;
    plan->has_merge = object_has(&top, "merge");
    return read_steps(object_get(&top, "steps"), plan) &&
           (!plan->has_merge || read_merge(object_get(&top, "merge"), &plan->merge));
}

struct plan *plan_parse(struct span text, struct error *err) {
    struct plan *plan = NEW(struct plan);
    atomic_init(&plan->holds, 1);
    plan->arena = NEW(struct arena);
    plan->text = arena_copy(plan->arena, text);

    struct reader reader = {.arena = plan->arena, .err = err, .is_admitted = true};
    struct field root = {.reader = &reader};
    if (json_check(plan->text, &root.value, err) && read_plan(root, plan)) return plan;
    plan_release(plan);
    error_wrap(err, "the task's plan");
    return NULL;
}

struct plan *plan_retain(struct plan *plan) {
    if (plan) atomic_fetch_add(&plan->holds, 1);
    return plan;
}

void plan_release(struct plan *plan) {
    if (!plan || atomic_fetch_sub(&plan->holds, 1) > 1) return;
    arena_free(plan->arena);
    free(plan->arena);
    free(plan);
}
