/* For supervisors and load balancers. Neither asks Redis anything, so both answer at once. */
#include "dispatcher/api/problem.h"
#include "dispatcher/api/routes.h"

void serve_health(struct request *request) { request_reply_constant(request, 200, MEDIA_TEXT, SPAN("ok\n")); }

void serve_readiness(struct request *request) {
    const struct service *service = request->service;
    if (service_shards_up(service) < store_shard_count(member_store(service->member)))
        request_reply_problem(request, &PROBLEM_NO_REDIS);
    else if (!service_config(service))
        request_reply_problem(request, &PROBLEM_NO_CONFIG);
    else
        request_reply_constant(request, 200, MEDIA_TEXT, SPAN("ok\n"));
}
