/* command.h: a Redis command, encoded as its arguments are added. `{0}` is an empty one. */
#pragma once

#include "common/base/buffer.h"

struct redis_command {
    struct buffer arguments; /* RESP bulk strings. */
    size_t count;
    int64_t blocks_ms;  /* How long Redis may rightly stay silent, as for BLMOVE. */
    const char *script; /* For an EVALSHA: the source, which is sent instead if Redis lacks it. */
};

void command_add(struct redis_command *command, struct span argument);
void command_add_text(struct redis_command *command, const char *argument);
void command_add_integer(struct redis_command *command, int64_t argument);
void command_free(struct redis_command *command);

/* A command of the given words, such as COMMAND("CLUSTER", "SLOTS"). */
#define COMMAND(...) command_of((const char *const[]){__VA_ARGS__, NULL})
struct redis_command command_of(const char *const *words);
/* Adds one argument that is the `count` parts joined. */
void command_add_joined(struct redis_command *command, const struct span *parts, size_t count);
/* Turns "EVALSHA <sha>" into "EVAL <source>". */
void command_spell_out_script(struct redis_command *command);
