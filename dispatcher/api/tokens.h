/* tokens.h: bearer tokens and what each may do. Only their digests are kept, and no message quotes one. Any thread. */
#pragma once

#include "common/base/error.h"
#include "common/base/span.h"

/* Sets of rights. A token may use a route if its scope includes the route's. */
enum scope {
    SCOPE_NONE = 0,
    SCOPE_APP = 1 << 0, /* Submit, and act on a task by its id. */
    SCOPE_METRICS = 1 << 1,
    SCOPE_OPERATOR = 1 << 2 | SCOPE_APP | SCOPE_METRICS,
};

const char *scope_name(enum scope scope);
static inline bool scope_includes(enum scope held, enum scope needed) { return (held & needed) == needed; }

struct tokens;

/* Lines of "TOKEN SCOPE". Blank lines, and comments from a word that starts with #, are skipped. NULL on failure. */
struct tokens *tokens_parse(struct span text, struct error *err);
/* Reads a file, or for NULL the systemd credential "tokens", which is ERROR_NOT_FOUND if absent. Blocks. */
struct tokens *tokens_load(const char *path, struct error *err);
/* Accepts NULL. */
void tokens_free(struct tokens *tokens);

size_t tokens_count(const struct tokens *tokens);
/* SCOPE_NONE for an unknown token. The time taken says nothing about the known ones. */
enum scope tokens_scope_of(const struct tokens *tokens, struct span token);
