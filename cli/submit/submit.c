/* muster submit */
#include "common/engine/submit.h"

#include "cli/commands.h"
#include "cli/shared/terminal.h"
#include "cli/submit/draft.h"
#include "cli/task/report.h"
#include "cli/task/wait.h"
#include "common/json/object.h"
#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/store/inbox.h"

struct settings {
    struct draft draft;
    bool wait, as_json;
};

/* Gives the task's own id, or else makes one and writes it into the task. */
static bool ensure_id(const struct store_address *address, struct buffer *task, struct buffer *id, struct error *err) {
    struct span written;
    if (!json_check(buffer_span(task), &written, err)) return error_wrap(err, "refused (bad_json)");
    if (json_kind_of(written) != JSON_KIND_OBJECT)
        return error_set(err, ERROR_INPUT, "refused (bad_task): a task is a JSON object");
    struct span given = json_member(written, SPAN("id"));
    if (json_kind_of(given) == JSON_KIND_STRING) json_unquote(id, given);
    if (json_kind_of(given) != JSON_KIND_NULL)
        return task_id_is_valid(buffer_span(id)) ||
               error_set(err, ERROR_INPUT, "refused (bad_id): an id is 1 to %d ASCII letters, digits and _ . : - { }",
                         TASK_MAX_ID_LENGTH);

    struct buffer named = {0};
    address_make_id(address, id);
    object_put_text(&named, "id", buffer_span(id));
    object_put_members(&named, written, SPAN("{\"id\":null}"));
    object_close(&named);
    buffer_free(task);
    *task = named;
    return true;
}

/* Without a config nothing can be admitted, so the task waits where one pushed by hand would. */
static bool leave_on_list(struct invocation *call, struct buffer *task, struct buffer *id) {
    const struct store_address *address = store_address(call->store);
    if (!ensure_id(address, task, id, &call->err)) return false;
    int shard = address_shard_of_task(address, buffer_span(id));
    if (shard < 0) shard = 0;
    if (!address_check_id(address, shard, buffer_span(id), &call->err))
        return error_wrap(&call->err, "refused (bad_id)");
    if (!inbox_push(store_shard(call->store, shard), buffer_span(task), &call->err)) return false;
    invocation_note(call, "%s",
                    "Redis holds no config yet, so the task waits on the submit list; it runs once a dispatcher has "
                    "one (muster up --config FILE)");
    return true;
}

static int report_refusal(struct invocation *call, const struct refusal *refusal, bool as_json) {
    if (as_json) {
        struct buffer object = {0};
        if (refusal->id[0]) object_put_text(&object, "id", span_of(refusal->id));
        object_put_text(&object, "state", SPAN("refused"));
        object_put_text(&object, "code", span_of(refusal_code_name(refusal->code)));
        object_put_text(&object, "reason", span_of(refusal->reason));
        terminal_print_object(&object);
    }
    invocation_note(call, "refused (%s): %s", refusal_code_name(refusal->code), refusal->reason);
    return EXIT_USAGE;
}

static int follow(struct invocation *call, const struct settings *settings, struct span id, const char *state) {
    if (!settings->as_json) {
        puts(id.data);
        fflush(stdout);
    }
    if (settings->wait)
        return wait_for_task(call, id) ? report_outcome(call, id, settings->as_json) : invocation_fail(call);
    if (settings->as_json) {
        struct buffer object = {0};
        object_put_text(&object, "id", id);
        object_put_text(&object, "state", span_of(state));
        terminal_print_object(&object);
    }
    return EXIT_DONE;
}

static int hand_in(struct invocation *call, const struct settings *settings, struct buffer *task, struct buffer *id) {
    struct verdict verdict;
    if (!submit_task(call->store, &(struct submit_request){.text = buffer_span(task)}, &verdict, &call->err)) {
        if (call->err.kind != ERROR_NOT_FOUND || !leave_on_list(call, task, id)) return invocation_fail(call);
        return follow(call, settings, buffer_span(id), "queued");
    }
    if (verdict.kind == VERDICT_REFUSED) return report_refusal(call, &verdict.refusal, settings->as_json);
    if (verdict.kind == VERDICT_DUPLICATE)
        invocation_note(call, "%s was submitted before, and is not run again", verdict.refusal.id);
    return follow(call, settings, span_of(verdict.refusal.id),
                  verdict.kind == VERDICT_DUPLICATE ? "duplicate" : "accepted");
}

/* Shard 0 records the fleet's --shards. A task for another shard need not wait for that while shard 0 is down. */
static bool join_fleet(struct invocation *call) {
    return shard_adopt(store_shard(call->store, 0), &call->err) || store_may_be_partly_up(call->store, &call->err);
}

static int submit(struct invocation *call, void *ctx) {
    const struct settings *settings = ctx;
    struct buffer task = {0}, id = {0};
    bool is_ready = draft_compose(&settings->draft, call, &task) && join_fleet(call);
    int status = is_ready ? hand_in(call, settings, &task, &id) : invocation_fail(call);
    buffer_free(&task);
    buffer_free(&id);
    return status;
}

int submit_main(int argc, char **argv) {
    struct settings settings = {0};
    struct draft *draft = &settings.draft;
    /* clang-format off */
    const struct flag flags[] = {
        {.name = "wait", .letter = 'w', .on = &settings.wait,
         .help = "Wait until the task is final, then sum it up. Exit 0 for `end` and 1 for `error`."},
        {.name = "id", .value_name = "ID", .text = &draft->id, .help = "The task's id. Default: an unguessable one."},
        {.name = "type", .letter = 't', .value_name = "NAME", .text = &draft->type,
         .help = "One of the config's types. Default: default."},
        {.name = "query", .letter = 'q', .value_name = "JSON", .text = &draft->query, .help = "What to ask. Default: {}."},
        {.name = "endpoints", .letter = 'e', .value_name = "A,B,@TAG", .values = &draft->endpoints,
         .help = "Whom to ask. Default: the type's endpoints, else all."},
        {.name = "items", .value_name = "FILE", .text = &draft->items_path,
         .help = "One subtask for each item and endpoint. FILE, or - for standard input, holds a JSON array, NDJSON or "
                 "plain lines."},
        {.name = "items-format", .value_name = "json|ndjson|lines", .text = &draft->items_format,
         .help = "How to read the items. Default: by what the file holds."},
        {.name = "merge", .value_name = "JSON", .text = &draft->merge, .help = "How to merge the rows."},
        {.name = "require", .value_name = "N", .text = &draft->require,
         .help = "The successes needed for `end`: a number, or all."},
        {.name = "enough", .value_name = "N", .text = &draft->enough, .help = "End as soon as N have succeeded."},
        {.name = "deadline", .value_name = "DURATION", .text = &draft->deadline,
         .help = "When unsettled subtasks fail. Default: the type's, else 10m."},
        {.name = "ttl", .value_name = "DURATION", .text = &draft->ttl,
         .help = "How long the results are kept. Default: the type's, else 10m."},
        {.name = "json", .on = &settings.as_json, .help = "Print JSON: the id and state, or with --wait the final status."},
        {0},
    };
    /* clang-format on */
    const struct usage usage = {
        .name = "muster submit",
        .operands = "[FILE|-]",
        .max_operands = 1,
        .summary = "Submits a task, and prints its id.",
        .details =
            "The task is the JSON object in FILE, with any flags in place of its fields. Without FILE it is read\n"
            "from standard input, unless --type, --query or --endpoints is given.\n"
            "\n"
            "Examples:\n"
            "  muster submit --query '{\"from\":\"2026-01-01\"}' --endpoints @depot --wait\n"
            "  muster submit --type mood --items reviews.txt --deadline 2h\n"
            "  muster submit task.json\n",
        .flags = flags,
    };
    return invocation_run(&usage, argc, argv, submit, &settings);
}
