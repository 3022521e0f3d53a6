/* routes.h: the table of routes, which openapi.json describes, and the functions in routes/ that serve them. */
#pragma once

#include "dispatcher/api/request.h"

struct route {
    const char *method;  /* "GET" also takes HEAD. */
    const char *pattern; /* A "*" stands for one segment, the request's subject. */
    enum scope scope;
    void (*serve)(struct request *request);
    const char *const *parameters; /* Those that it takes, or NULL for none. */
};

struct route_match {
    const struct route *route; /* NULL if none has both the path and the method. */
    struct span subject;       /* Still escaped. */
    bool has_get, has_post;    /* Whether the path has such a route. */
};

struct route_match routes_match(const char *method, const char *path);

void serve_submit(struct request *request);
void serve_cancel(struct request *request);
void serve_retry(struct request *request);
void serve_status(struct request *request);
void serve_progress(struct request *request);
void serve_events(struct request *request);
void serve_result(struct request *request);
void serve_errors(struct request *request);
void serve_tasks(struct request *request);
void serve_rejected(struct request *request);
void serve_stats(struct request *request);
void serve_metrics(struct request *request);
void serve_history(struct request *request);
void serve_config(struct request *request);
void serve_pause(struct request *request);
void serve_resume(struct request *request);
void serve_health(struct request *request);
void serve_readiness(struct request *request);
void serve_asset(struct request *request);
