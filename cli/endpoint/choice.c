#include "cli/endpoint/choice.h"

#include "common/base/alloc.h"
#include "common/model/hint.h"

const struct endpoint *choice_find(const struct config *config, const char *name, struct error *err) {
    const struct endpoint *endpoint = config_find_endpoint(config, span_of(name));
    if (endpoint && !endpoint->listener) return endpoint;
    struct hint hint = {.typed = span_of(name)};
    for (size_t i = 0; i < config->endpoint_count; i++) hint_offer(&hint, config->endpoints[i].name);
    error_set(err, ERROR_NOT_FOUND, "no endpoint %s \"%s\"%s", name[0] == '@' ? "has the tag" : "is named",
              name + (name[0] == '@'), hint_format(hint).text);
    return NULL;
}

static bool choose(const struct config *config, const char *name, bool *chosen, struct error *err) {
    struct endpoint_list tagged =
        name[0] == '@' ? config_find_tag(config, span_of(name + 1)) : (struct endpoint_list){0};
    for (size_t i = 0; i < tagged.count; i++) chosen[tagged.list[i]->index] = true;
    if (tagged.count) return true;
    const struct endpoint *endpoint = choice_find(config, name, err);
    if (endpoint) chosen[endpoint->index] = true;
    return endpoint != NULL;
}

bool *choice_from_operands(struct invocation *call, const struct config *config) {
    bool *chosen = NEW_ARRAY(bool, config->endpoint_count + 1);
    for (size_t i = 0; i < config->endpoint_count; i++) chosen[i] = call->options.operand_count == 0;
    for (int i = 0; i < call->options.operand_count; i++) {
        if (choose(config, call->options.operands[i], chosen, &call->err)) continue;
        free(chosen);
        return NULL;
    }
    return chosen;
}
