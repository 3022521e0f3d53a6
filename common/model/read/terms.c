#include "common/model/read/terms.h"

#include <inttypes.h>

#include "common/model/read/value.h"
#include "common/model/task.h"

static bool read_require(struct field field, int64_t *require) {
    if (!field_is(field, JSON_KIND_STRING)) return read_integer(field, 0, TASK_MAX_SUBTASKS, require);
    struct span text = span_trim(field_text(field));
    if (!span_is_like(text, "all"))
        return field_fail(field, "must be \"all\", or a number without quotes, not %.*s", SHOWN(field.value));
    *require = REQUIRE_ALL;
    return true;
}

bool read_terms(const struct object *object, struct terms *terms) {
    struct field require = object_get(object, "require");
    if (!read_require(require, &terms->require) ||
        !read_integer(object_get(object, "enough"), 1, TASK_MAX_SUBTASKS, &terms->enough) ||
        !read_duration(object_get(object, "deadline"), 1, &terms->deadline_ms) ||
        !read_duration(object_get(object, "ttl"), 1, &terms->ttl_ms) ||
        !read_size(object_get(object, "max_bytes"), &terms->max_bytes))
        return false;
    return terms->enough == 0 || terms->require <= terms->enough ||
           field_fail(require,
                      "%" PRId64 " is above enough (%" PRId64 "), where the task stops; lower require, or raise enough",
                      terms->require, terms->enough);
}
