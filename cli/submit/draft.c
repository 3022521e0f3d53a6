#include "cli/submit/draft.h"

#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/shared/input.h"
#include "cli/submit/items.h"
#include "common/base/alloc.h"
#include "common/json/object.h"
#include "common/json/scan.h"
#include "common/model/task.h"

static bool is_stdin(const char *path) { return span_is(span_of(path), "-"); }

static bool is_spreadsheet(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && (strcasecmp(suffix, ".csv") == 0 || strcasecmp(suffix, ".tsv") == 0);
}

static bool convert_by_guess(struct invocation *call, const char *path, struct span text, struct buffer *array) {
    struct error *err = &call->err;
    struct items_guess guess = {0};
    if (is_spreadsheet(path))
        error_set(err, ERROR_INPUT, "columns and a header are not read; convert the table to JSON");
    else if (items_guess_format(text, &guess, err) && items_convert(text, guess.format, array, err)) {
        if (guess.may_be_numbers)
            invocation_note(call, "each line of %s is sent as text; for numbers, add --items-format ndjson",
                            input_name(path));
        return true;
    }
    if (guess.format == ITEMS_LINES || span_trim(text).length == 0) return false;
    return error_set(err, ERROR_INPUT, "%s (to take each line as text, add --items-format lines)", err->message);
}

static bool convert_items(const struct draft *draft, struct invocation *call, struct span text, struct buffer *array) {
    struct span named = span_of(draft->items_format);
    if (!named.data) return convert_by_guess(call, draft->items_path, text, array);
    enum items_format format = span_is(named, "json")    ? ITEMS_JSON
                               : span_is(named, "lines") ? ITEMS_LINES
                                                         : ITEMS_NDJSON;
    return items_convert(text, format, array, &call->err);
}

static bool put_items(const struct draft *draft, struct invocation *call, struct buffer *fields) {
    if (!draft->items_path) return true;
    struct buffer contents = {0};
    struct span text;
    object_put(fields, SPAN("items"), SPAN(""));
    bool good =
        input_read(draft->items_path, TASK_MAX_BYTES, &contents, &text, &call->err) &&
        (convert_items(draft, call, text, fields) || error_wrap(&call->err, "%s", input_name(draft->items_path)));
    buffer_free(&contents);
    return good;
}

static void put_endpoints(const struct flag_values *lists, struct buffer *fields) {
    struct span *names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < lists->count; i++) {
        struct span rest = span_of(lists->items[i]), name;
        names = alloc_resize(names, count + rest.length + 1, sizeof *names);
        while (span_split(&rest, ',', &name))
            if (span_trim(name).length) names[count++] = span_trim(name);
    }
    if (lists->count) object_put_texts(fields, "endpoints", names, count);
    free(names);
}

static bool put_json(const char *name, const char *typed, struct buffer *fields, struct error *err) {
    struct span value;
    if (!typed) return true;
    if (!input_check_flag(name, typed, &value, err)) return false;
    object_put(fields, span_of(name), value);
    return true;
}

static bool put_flags(const struct draft *draft, struct invocation *call, struct buffer *fields) {
    if (draft->id) object_put_text(fields, "id", span_of(draft->id));
    if (draft->type) object_put_text(fields, "type", span_of(draft->type));
    put_endpoints(&draft->endpoints, fields);
    if (draft->require) object_put_typed(fields, SPAN("require"), span_of(draft->require));
    if (draft->enough) object_put_typed(fields, SPAN("enough"), span_of(draft->enough));
    if (draft->deadline) object_put_typed(fields, SPAN("deadline"), span_of(draft->deadline));
    if (draft->ttl) object_put_typed(fields, SPAN("ttl"), span_of(draft->ttl));
    return put_json("query", draft->query, fields, &call->err) && put_json("merge", draft->merge, fields, &call->err) &&
           put_items(draft, call, fields);
}

/* NULL if the flags are the whole task. They are when they say what to ask or whom, so that a script's own standard
 * input is neither eaten nor waited for. */
static const char *choose_file(const struct draft *draft, const struct invocation *call) {
    const char *path = invocation_operand(call, 0);
    if (is_stdin(path) && is_stdin(draft->items_path))
        usage_refuse(call->usage, "standard input cannot hold both the task and the items");
    if (path || is_stdin(draft->items_path) || isatty(STDIN_FILENO)) return path;
    if (!draft->type && !draft->query && !draft->endpoints.count) return "-";
    int unread = 0;
    if (ioctl(STDIN_FILENO, FIONREAD, &unread) == 0 && unread > 0)
        invocation_note(call, "%s", "standard input is not read, since flags give the task; add - to read it too");
    return NULL;
}

static bool overlay(struct span text, struct span fields, struct buffer *task, struct error *err) {
    struct span written;
    if (!json_check(text, &written, err)) return false;
    if (json_kind_of(written) != JSON_KIND_OBJECT)
        return error_set(err, ERROR_INPUT, "a task is an object, not %s; a list of items goes after --items",
                         json_kind_name(json_kind_of(written)));
    object_put_members(task, written, fields);
    object_put_members(task, fields, SPAN_NONE);
    object_close(task);
    return true;
}

static bool combine(struct invocation *call, const char *path, struct span text, struct buffer *fields,
                    struct buffer *task) {
    bool is_blank = span_trim(text).length == 0;
    if (is_blank && invocation_operand(call, 0))
        return error_set(&call->err, ERROR_INPUT, "%s is empty", input_name(path));
    if (is_blank && !fields->length)
        return error_set(&call->err, ERROR_INPUT,
                         "there is no task: name a FILE, pipe one in, or give flags such as --query '{}'");
    if (!is_blank && fields->length)
        return overlay(text, object_close(fields), task, &call->err) || error_wrap(&call->err, "%s", input_name(path));
    buffer_append(task, is_blank ? object_close(fields) : text);
    return true;
}

bool draft_compose(const struct draft *draft, struct invocation *call, struct buffer *task) {
    if (draft->items_format && !draft->items_path) usage_refuse(call->usage, "--items-format needs --items FILE");
    const char *path = choose_file(draft, call);
    struct buffer contents = {0}, fields = {0};
    struct span text = SPAN("");
    bool good = put_flags(draft, call, &fields) &&
                (!path || input_read(path, TASK_MAX_BYTES, &contents, &text, &call->err)) &&
                combine(call, path, text, &fields, task);
    buffer_free(&contents);
    buffer_free(&fields);
    return good;
}
