/* request.h: reads templates, URLs and headers. A field that is not set leaves the result as it was. */
#pragma once

#include "common/model/read/field.h"
#include "common/model/request.h"

/* A string, or for TEMPLATE_JSON any value. */
bool read_template(struct field field, enum template_place place, const struct template **pattern);
/* A string that may hold secrets, but nothing that comes from a task. */
bool read_private_template(struct field field, const struct template **pattern);
bool read_url(struct field field, struct url *url);
/* A type's `path`. */
bool read_target(struct field field, struct target *target);
/* Adds to `headers`, and replaces those of the same name. A null value only removes. */
bool read_headers(struct field field, struct headers *headers);
/* A copy that lacks `name`. */
struct headers headers_without(struct headers headers, const char *name, struct arena *arena);
