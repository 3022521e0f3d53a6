/* handle.h: a reusable libcurl easy handle, and the options that a request needs on it. Loop thread only. */
#pragma once

#include "worker/http/request.h"

struct handle {
    CURL *easy;
    /* What libcurl holds now. It copies a text each time one is set, so only changes are passed on. */
    char *method, *proxy, *ca, *cert, *key, *key_password;
};

struct handle_wishes {
    const char *system_ca;
    bool avoid_multiplexing; /* The transfer must be one that can be paused. */
    bool drop_idle_connections;
};

void handle_open(struct handle *handle);
void handle_close(struct handle *handle);
/* Borrows `request` until the transfer ends. False if libcurl refuses the URL or the proxy as too long. */
bool handle_prepare(struct handle *handle, const struct endpoint *endpoint, const struct request *request,
                    struct handle_wishes wishes);
