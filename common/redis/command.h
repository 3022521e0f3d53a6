/* command.h: a Redis command, encoded as its arguments are added. `{0}` is an empty one. */
#pragma once

#include "common/base/buffer.h"

struct redis_command {
    struct buffer arguments; /* RESP bulk strings. */
    size_t count;
    int64_t blocks_ms;  /* How long Redis may rightly stay silent, as for BLMOVE. */
    const void *script; /* The store's note of which script to load on NOSCRIPT. */
};

void command_add(struct redis_command *command, struct span argument);
void command_add_text(struct redis_command *command, const char *argument);
void command_add_integer(struct redis_command *command, int64_t argument);
void command_free(struct redis_command *command);
