/* muster retry */
#include "cli/commands.h"
#include "cli/task/report.h"
#include "cli/task/wait.h"
#include "common/store/control.h"

struct settings {
    bool wait, as_json;
};

static bool start_round(struct invocation *call, struct span id, bool is_quiet) {
    struct task_status before;
    if (!status_read(call->store, &(struct status_request){.id = id}, &before, &call->err)) return false;
    bool started = control_retry(call->store, id, &call->err);
    if (started && !is_quiet)
        terminal_line(stdout, TONE_PLAIN, "%.*s: round %lld started, for %lld failed subtask%s", SPAN_ARGS(id),
                      (long long)before.round + 1, PLURAL_ARGS(before.failed));
    fflush(stdout);
    status_free(&before);
    return started;
}

static int retry(struct invocation *call, void *ctx) {
    const struct settings *settings = ctx;
    struct span id = span_of(invocation_operand(call, 0));
    if (!start_round(call, id, settings->as_json)) {
        error_wrap(&call->err, "%s", id.data);
        return invocation_fail(call);
    }
    if (settings->wait && !wait_for_task(call, id)) return invocation_fail(call);
    return settings->wait || settings->as_json ? report_outcome(call, id, settings->as_json) : EXIT_DONE;
}

int retry_main(int argc, char **argv) {
    struct settings settings = {0};
    /* clang-format off */
    const struct flag flags[] = {
        {.name = "wait", .letter = 'w', .on = &settings.wait,
         .help = "Wait until the task is final, then sum it up. Exit 0 for `end` and 1 for `error`."},
        {.name = "json", .on = &settings.as_json, .help = "Print the status as JSON."},
        {0},
    };
    /* clang-format on */
    const struct usage usage = {
        .name = "muster retry",
        .operands = "ID",
        .min_operands = 1,
        .max_operands = 1,
        .summary = "Runs a final task's failed subtasks again, with a fresh deadline. Its successes stay.",
        .flags = flags,
    };
    return invocation_run(&usage, argc, argv, retry, &settings);
}
