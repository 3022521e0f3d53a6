/* draft.h: puts a task's text together from a file, flags and a file of items. */
#pragma once

#include "cli/shared/invocation.h"

/* As typed; NULL where the flag is not given. Each replaces the file's field of its name. */
struct draft {
    const char *id, *type, *query, *merge, *require, *enough, *deadline, *ttl;
    struct flag_values endpoints;
    const char *items_path, *items_format;
};

/* Appends the task. With no flag to add, that is the file as it is, so that it equals the same text sent any other way.
 */
bool draft_compose(const struct draft *draft, struct invocation *call, struct buffer *task);
