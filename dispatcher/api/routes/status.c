/* The routes that pages poll. They use the loop's own connection to Redis, where many share one round trip. */
#include "dispatcher/api/problem.h"
#include "dispatcher/api/reception.h"
#include "dispatcher/api/routes.h"
#include "dispatcher/api/wait.h"

void serve_status(struct api_request *request) {
    struct wait_order order = {.shard = reception_find_shard(request), .limit = STATUS_MAX_SUBTASKS};
    if (!order.shard || !wait_read_parameter(request, &order.wait_ms)) return;
    struct error err;
    if (parameter_integer(&request->parameters, "offset", INT32_MAX, &order.offset, &err) &&
        parameter_integer(&request->parameters, "limit", STATUS_MAX_SUBTASKS, &order.limit, &err))
        wait_start(request, &order);
    else
        request_fail(request, &err);
}

static void on_progress(void *ctx, enum task_state state, const struct error *failure) {
    if (failure)
        request_fail(ctx, failure);
    else
        request_reply_constant(ctx, 200, MEDIA_TEXT, span_of(task_state_name(state)));
}

void serve_progress(struct api_request *request) {
    struct shard *shard = reception_find_shard(request);
    if (shard) progress_fetch(request->service->progress, shard, buffer_span(&request->subject), on_progress, request);
}
