/* muster endpoint remove */
#include "cli/config/revision.h"
#include "cli/endpoint/choice.h"
#include "cli/endpoint/splice.h"
#include "cli/endpoint/subcommands.h"
#include "common/base/alloc.h"

static struct config *take_out(struct invocation *call, const struct config *current, void *ctx) {
    (void)ctx;
    bool *chosen = choice_from_operands(call, current);
    if (!chosen) return NULL;
    struct splice splice = splice_open(current);
    for (size_t i = 0; i < current->endpoint_count; i++)
        if (chosen[i]) splice.entries[i] = SPAN_NONE;
    free(chosen);
    return splice_finish(&splice, &call->err);
}

static int remove_endpoints(struct invocation *call, void *revision) {
    struct buffer names = {0};
    for (int i = 0; i < call->options.operand_count; i++)
        buffer_printf(&names, "%s%s", i ? " " : "", call->options.operands[i]);
    int status = revision_run(call, revision, buffer_text(&names));
    buffer_free(&names);
    return status;
}

int endpoint_remove_main(int argc, char **argv) {
    struct revision revision = {.revise = take_out};
    const struct flag flags[] = {REVISION_FLAGS(revision), {0}};
    const struct usage usage = {
        .name = "muster endpoint remove",
        .operands = "NAME|@TAG...",
        .min_operands = 1,
        .max_operands = ANY_OPERANDS,
        .summary = "Removes endpoints, as a new version of the config. Their waiting subtasks fail with `dropped`.",
        .flags = flags,
    };
    return invocation_run(&usage, argc, argv, remove_endpoints, &revision);
}
