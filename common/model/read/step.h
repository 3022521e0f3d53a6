/* step.h: reads the parts of a plan, whether from a type, from a task or from a stored plan. */
#pragma once

#include "common/model/plan.h"
#include "common/model/read/field.h"

#define STEP_FIELDS "method", "path", "headers", "body", "expect", "answer", "rows", "rows_optional", "pages"

/* Reads STEP_FIELDS into a zeroed step. Its name and its endpoints are the caller's to set. */
bool read_step(const struct object *object, struct step *step);
/* The field must be set. */
bool read_merge(struct field field, struct merge_spec *merge);

/* Appends a plan's text. `steps` is its "steps" member, or empty for the empty default type. `merge` may be absent. */
void write_plan(struct buffer *out, struct span steps, struct span merge);
