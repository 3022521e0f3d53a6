/* selection.h: resolves a list of names and @tags. Its cost follows the endpoints chosen, not those configured. */
#pragma once

#include "common/model/config.h"
#include "common/model/read/field.h"

/* The caller frees both arrays. */
struct selection {
    const struct endpoint **list; /* In the order named, and none twice. */
    size_t count;
    uint8_t *bits; /* The same endpoints, by index. */
};

/* With a `type`, only its endpoints may be named, and a tag gives only those among them. Never gives an empty list.
 * On failure there is nothing to free. */
bool read_selection(struct field field, const struct config *config, const struct type *type,
                    struct selection *selection);
