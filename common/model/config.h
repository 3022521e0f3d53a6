/* config.h: the fleet's one document, checked and resolved.
 * Immutable and atomically counted: any thread may hold and read one. Everything reached through it lives as long. */
#pragma once

#include "common/base/token.h"
#include "common/model/listener.h"
#include "common/model/type.h"

enum { CONFIG_MAX_BYTES = 16 << 20, NAME_MAX_BYTES = 256 };
/* The built-in pools, which come first in `pools`. */
enum { POOL_DEFAULT, POOL_LISTENERS };

struct config {
    struct span text;    /* As written, less any BOM. Followed by a NUL. */
    struct token digest; /* The same for the same content, whatever its white space. */

    const struct endpoint *endpoints; /* In the order written. Listeners' are not among them. */
    size_t endpoint_count;
    const struct pool_spec *pools;
    size_t pool_count;
    const struct type *types;
    size_t type_count;
    const struct listener *listeners; /* By ascending `order`, then in the order written. */
    size_t listener_count;
    int64_t max_events;
    const char *const *secrets; /* The name of each secret that some template needs, once. */
    size_t secret_count;

    atomic_int holds; /* Private, as is what follows. */
    struct arena *arena;
    struct config_index *index;
};

/* Copies `text`. On failure, returns NULL; the error names the field, or the line and column, and the likely fix. */
struct config *config_parse(struct span text, struct error *err);
/* Both accept NULL. */
struct config *config_retain(struct config *config);
void config_release(struct config *config);

/* Each takes constant time, and gives NULL or an empty list for an unknown name. */
const struct endpoint *config_find_endpoint(const struct config *config, struct span name); /* Listeners' too. */
const struct pool_spec *config_find_pool(const struct config *config, struct span name);
const struct type *config_find_type(const struct config *config, struct span name);
struct endpoint_list config_find_tag(const struct config *config, struct span tag); /* Without the @. */
