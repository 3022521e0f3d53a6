#include <unistd.h>

#include "cli/commands.h"
#include "cli/shared/invocation.h"
#include "common/engine/result.h"

struct result_settings {
    const char *format;
    bool json;
    int64_t offset;
    int64_t limit;
};

static struct result_request make_request(const struct invocation *call, const struct result_settings *settings) {
    struct result_request request = {
        .format = isatty(STDOUT_FILENO) && !settings->json ? OUTPUT_TABLE : OUTPUT_JSON,
        .terminal_width = terminal_width(stdout),
        .offset = settings->offset,
        .limit = settings->limit,
    };
    if (settings->format) output_format_parse(span_of(settings->format), &request.format);
    if (settings->json && request.format != OUTPUT_JSON)
        usage_refuse(call->usage, "--json and --format %s ask for different things", settings->format);
    return request;
}

/* Stops early, and leaves the verdict to invocation_run, if the output is closed or full. */
static bool print_rows(struct invocation *call, struct result_reader *reader) {
    struct buffer batch = {0};
    bool finished = false, has_read = true;
    while (has_read && !finished && !ferror(stdout)) {
        buffer_truncate(&batch, 0);
        has_read = result_read(reader, call->store, &batch, &finished, &call->err);
        fwrite(buffer_text(&batch), 1, batch.length, stdout);
    }
    buffer_free(&batch);
    return has_read;
}

/* Remarks come last, where someone at a terminal will see them. Returns the exit status. */
static int remark(const struct invocation *call, const struct result_summary *summary, enum output_format format) {
    const char *id = invocation_operand(call, 0);
    bool is_error = strcmp(summary->state, "error") == 0;
    fflush(stdout);
    if (summary->is_partial)
        invocation_note(call, "partial: the task is ongoing, and has %lld row%s so far",
                        PLURAL_ARGS(summary->row_count));
    else if (is_error)
        invocation_note(call, "the task ended in error, so rows may be missing: see `muster status %s`", id);
    else if (format == OUTPUT_TABLE && summary->row_count == 0)
        invocation_note(call, "the task %s has no rows", id);
    return is_error ? EXIT_FAILED : EXIT_DONE;
}

static int print_result(struct invocation *call, void *ctx) {
    struct result_request request = make_request(call, ctx);
    struct result_summary summary;
    struct result_reader *reader =
        result_open(call->store, span_of(invocation_operand(call, 0)), request, &summary, &call->err);
    bool is_printed = reader && print_rows(call, reader);
    result_close(reader);
    if (is_printed) return remark(call, &summary, request.format);
    int status = invocation_fail(call);
    return call->err.kind == ERROR_CONFLICT ? EXIT_FAILED : status; /* A task that changed is no fault of usage. */
}

int result_main(int argc, char **argv) {
    struct result_settings settings = {.limit = RESULT_NO_LIMIT};
    const struct flag flags[] = {
        {.name = "format",
         .value_name = "json|ndjson|csv|table",
         .text = &settings.format,
         .help = "A table on a terminal, and otherwise one JSON array, by default."},
        {.name = "json", .on = &settings.json, .help = "The same as --format json."},
        {.name = "offset", .value_name = "N", .number = &settings.offset, .help = "Skip the first N rows."},
        {.name = "limit",
         .value_name = "N",
         .number = &settings.limit,
         .help = "Print at most N rows. All by default."},
        {0},
    };
    const struct usage usage = {
        .name = "muster result",
        .operands = "ID",
        .min_operands = 1,
        .max_operands = 1,
        .summary = "Prints a task's rows: merged if it has `merge`, and otherwise in subtask order.",
        .details = "While the task is ongoing, it prints what has arrived, and says so on stderr.\n",
        .flags = flags,
    };
    return invocation_run(&usage, argc, argv, print_result, &settings);
}
