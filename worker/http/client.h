/* client.h: what all of a worker's fetches share. Private to worker/http, and to the loop thread. */
#pragma once

#include "worker/http/budget.h"
#include "worker/http/fetch.h"
#include "worker/http/secrets.h"
#include "worker/http/sockets.h"

struct http_client {
    uv_loop_t *loop;
    struct sockets *sockets;
    struct budget *budget;
    struct secrets *secrets;
    char *system_ca; /* The file of trusted certificates, or NULL if libcurl was built to use a directory. */
    struct slots *pools;
    uint64_t random_state;
    int starved_fetches;
    uint64_t last_starved_ms;
    int64_t last_shortage_us; /* When a descriptor was last refused, or 0. */
    int holds;                /* The owner, and each fetch: the thread pool may still have a closed one. */
};

void client_release(struct http_client *client);

/* Never 0, and no system call, but not fit for secrets. */
uint64_t client_random(struct http_client *client);

void client_note_shortage(struct http_client *client);
/* Whether a descriptor was refused in the last few seconds. */
bool client_is_short(const struct http_client *client);
