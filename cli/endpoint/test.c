/* muster endpoint test */
#include "cli/endpoint/choice.h"
#include "cli/endpoint/explain.h"
#include "cli/endpoint/probe.h"
#include "cli/endpoint/subcommands.h"
#include "cli/shared/input.h"
#include "common/engine/fleet_config.h"
#include "common/json/object.h"
#include "common/json/scan.h"
#include "common/model/task.h"

struct settings {
    const char *type, *query, *item, *config_path;
    bool as_json;
};

static bool write_task(const struct settings *settings, const char *name, struct buffer *task, struct error *err) {
    struct span query, item = SPAN_NONE;
    if (!input_check_flag("query", settings->query, &query, err)) return false;
    if (settings->item && !input_check_flag("item", settings->item, &item, err)) return false;
    object_put_text(task, "id", span_of(token_random().text));
    if (settings->type) object_put_text(task, "type", span_of(settings->type));
    object_put_names(task, "endpoints", &name, 1);
    object_put_integer(task, "require", 1);
    object_put(task, SPAN("query"), query);
    if (item.data) buffer_printf(task, ",\"items\":[%.*s]", SPAN_ARGS(item));
    object_close(task);
    return true;
}

static bool check_task(const struct config *config, struct span text, struct error *err) {
    struct task task;
    struct refusal refusal;
    if (!task_parse(text, config, ID_REQUIRED, &task, &refusal))
        return error_set(err, ERROR_INPUT, "%s%s", refusal.code == REFUSAL_UNKNOWN_TYPE ? "--" : "", refusal.reason);
    task_free(&task);
    return true;
}

static int test_within(struct invocation *call, const struct settings *settings, const struct config *config) {
    const struct endpoint *endpoint = choice_find(config, invocation_operand(call, 0), &call->err);
    struct buffer task = {0}, report = {0};
    bool was_called = endpoint && write_task(settings, endpoint->name, &task, &call->err) &&
                      check_task(config, buffer_span(&task), &call->err) &&
                      probe_by_worker(config, buffer_span(&task), &report, &call->err);
    if (was_called && settings->as_json) fputs(buffer_text(&report), stdout);
    if (was_called && !settings->as_json) explain_probe(endpoint, buffer_span(&report));
    bool is_ok = span_is(json_member(buffer_span(&report), SPAN("ok")), "true");
    buffer_free(&task);
    buffer_free(&report);
    return !was_called ? invocation_fail(call) : is_ok ? EXIT_DONE : EXIT_FAILED;
}

static int test(struct invocation *call, void *ctx) {
    const struct settings *settings = ctx;
    struct config *config = settings->config_path ? config_load(settings->config_path, &call->err)
                                                  : fleet_config_read(call->store, NULL, NULL, &call->err);
    int status = config ? test_within(call, settings, config) : invocation_fail(call);
    config_release(config);
    return status;
}

int endpoint_test_main(int argc, char **argv) {
    struct settings settings = {.query = "{}"};
    /* clang-format off */
    const struct flag flags[] = {
        {.name = "type", .letter = 't', .value_name = "NAME", .text = &settings.type,
         .help = "Call and read as this type does. Default: default."},
        {.name = "query", .letter = 'q', .value_name = "JSON", .text = &settings.query, .help = "What to ask. Default: {}."},
        {.name = "item", .value_name = "JSON", .text = &settings.item, .help = "The item, for a type that needs one."},
        {.name = "config", .value_name = "FILE", .text = &settings.config_path,
         .help = "Use this config instead of the fleet's. Needs no Redis."},
        {.name = "json", .on = &settings.as_json, .help = "Print the outcome as JSON."},
        {0},
    };
    /* clang-format on */
    const struct usage usage = {
        .name = "muster endpoint test",
        .operands = "NAME",
        .min_operands = 1,
        .max_operands = 1,
        .summary = "Makes one real call, as a worker would, and explains the outcome. Exits 1 if it fails.",
        .details = "The call is made from this machine, with the secrets in this environment. It ignores pauses and\n"
                   "limits, is not retried, and leaves nothing in Redis.\n",
        .flags = flags,
    };
    return invocation_run(&usage, argc, argv, test, &settings);
}
