/* lane.h: one libcurl multi handle on the loop, with its cache of connections. Loop thread only.
 * What a request costs libcurl grows with the transfers on its multi handle, so a pool spreads them over lanes. */
#pragma once

#include "worker/http/sockets.h"

enum { LANE_TRANSFERS = 64 };

struct lane;
/* `ctx` is the handle's CURLOPT_PRIVATE. It must call lane_remove, and may do anything else, even close the lane. */
typedef void lane_done_fn(void *ctx, CURLcode code);

/* NULL if libcurl cannot get the descriptors that it wants for one. */
struct lane *lane_open(uv_loop_t *loop, struct sockets *sockets, lane_done_fn *on_done);
/* Closes its connections. It must be empty. */
void lane_close(struct lane *lane);

void lane_add(struct lane *lane, CURL *easy);
void lane_remove(struct lane *lane, CURL *easy);

int lane_transfers(const struct lane *lane);
/* How long it has been empty, or -1 if it is not. */
int64_t lane_idle_ms(const struct lane *lane);
