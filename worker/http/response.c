#include "worker/http/response.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"

enum { ERROR_KEPT_BYTES = 8 << 10, ERROR_READ_BYTES = 256 << 10 };

static enum intake take_start(struct response *response, struct span bytes) {
    buffer_append(&response->body, span_head(bytes, ERROR_KEPT_BYTES - response->body.length));
    response->received_bytes += bytes.length;
    return response->received_bytes > ERROR_READ_BYTES ? INTAKE_ENOUGH : INTAKE_TAKEN;
}

/* A declared length is reserved whole, so that the budget is not spent on many answers that are each half there. */
static enum intake make_room(struct response *response, size_t needed_bytes) {
    struct buffer *body = &response->body;
    int64_t room_bytes = response->head.content_length;
    if (room_bytes < (int64_t)needed_bytes)
        room_bytes = min_of((int64_t)(needed_bytes + body->length / 2), (int64_t)response->max_bytes);
    bool may_wait = response->may_wait || !response->head.is_multiplexed;
    if (!budget_ask(response->budget, response->account, response->other_bytes + (size_t)room_bytes,
                    may_wait ? BUDGET_HALF : BUDGET_WHOLE))
        return may_wait ? INTAKE_WAIT : INTAKE_NO_ROOM;
    body->capacity = (size_t)room_bytes + 1;
    body->data = alloc_resize(body->data, body->capacity, 1);
    return INTAKE_TAKEN;
}

enum intake response_take(struct response *response, struct span bytes) {
    if (!response->wants_body || !head_is_success(&response->head)) return take_start(response, bytes);
    size_t needed_bytes = response->body.length + bytes.length;
    if (max_of((int64_t)needed_bytes, response->head.content_length) > (int64_t)response->max_bytes)
        return INTAKE_TOO_LARGE;
    enum intake intake = needed_bytes < response->body.capacity ? INTAKE_TAKEN : make_room(response, needed_bytes);
    if (intake != INTAKE_TAKEN) return intake;
    buffer_append(&response->body, bytes);
    response->received_bytes += bytes.length;
    return INTAKE_TAKEN;
}
