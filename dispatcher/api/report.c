#include "dispatcher/api/report.h"

#include "common/base/alloc.h"
#include "dispatcher/api/errand.h"
#include "dispatcher/api/reception.h"

struct draft {
    struct api_request *request;
    struct report report;
    struct report_input input;
    struct buffer body;
};

static bool write_draft(void *ctx, struct store *store, struct error *err) {
    struct draft *draft = ctx;
    return draft->report.write(&draft->input, store, &draft->body, err);
}

static void on_written(void *ctx, const struct problem *problem) {
    struct draft *draft = ctx;
    if (problem)
        request_reply_problem(draft->request, problem);
    else
        request_reply(draft->request, 200, draft->report.media_type, &draft->body);
    buffer_free(&draft->body);
    config_release(draft->input.config);
    free(draft);
}

void report_start(struct api_request *request, const struct report *report) {
    if (!report->runs_without_redis && !reception_check_redis(request)) return;
    struct service *service = request->service;
    if (report->needs_config && !service_config(service)) {
        request_reply_problem(request, &PROBLEM_NO_CONFIG);
        return;
    }
    struct draft *draft = NEW(struct draft);
    draft->request = request;
    draft->report = *report;
    draft->input = (struct report_input){buffer_text(&request->subject), &request->parameters, service->settings,
                                         config_retain(service_config(service))};
    errand_run(service, report->is_search ? CREW_SEARCHES : CREW_REPORTS, write_draft, on_written, draft);
}
