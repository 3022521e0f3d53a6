#include "common/json/path.h"

#include "common/base/alloc.h"
#include "common/json/scan.h"

static bool is_escape(struct span text, size_t at) {
    return text.data[at] == '\\' && at + 1 < text.length && text.data[at + 1] && strchr(".\\:-", text.data[at + 1]);
}

bool json_path_parse(struct span text, struct json_path *path, struct error *err) {
    size_t most_names = 1;
    for (size_t i = 0; i < text.length; i++) most_names += text.data[i] == '.';
    /* The names' bytes follow their spans, in the same block. */
    struct span *names = alloc_zeroed(1, most_names * sizeof *names + text.length);
    char *bytes = (char *)(names + most_names);

    size_t count = 0;
    for (size_t at = 0; text.length > 0 && at <= text.length; at++) {
        const char *start = bytes;
        for (; at < text.length && text.data[at] != '.'; at++) {
            if (is_escape(text, at)) at++;
            *bytes++ = text.data[at];
        }
        if (bytes == start) {
            free(names);
            return error_set(
                err, ERROR_INPUT,
                "the path \"%.*s\" has an empty name; remove the extra dot, or write \\. for a dot in a name",
                SPAN_ARGS(span_head(text, 200)));
        }
        names[count++] = (struct span){start, (size_t)(bytes - start)};
    }
    *path = (struct json_path){.text = span_copy(text), .names = names, .length = count};
    return true;
}

void json_path_free(struct json_path *path) {
    free(path->text);
    free(path->names);
    *path = (struct json_path){0};
}

static struct span find_child(struct span value, struct span name) {
    if (json_kind_of(value) != JSON_KIND_ARRAY) return json_member(value, name);
    int64_t index;
    if (name.data[0] == '-' || !span_to_integer(name, &index)) return SPAN_NONE;
    return json_element(value, (size_t)index);
}

struct span json_path_find(const struct json_path *path, struct span value) {
    for (size_t i = 0; i < path->length && value.data; i++) value = find_child(value, path->names[i]);
    return value;
}
