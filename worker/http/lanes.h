/* lanes.h: a pool's lanes, and which of them a request takes. Loop thread only.
 *
 * A connection can only be reused in the lane that opened it. So each origin belongs to one chain of lanes, and takes
 * the first with room: light traffic always meets its own warm connections, and a burst spills down the chain. */
#pragma once

#include "common/model/endpoint.h"
#include "worker/http/lane.h"

struct lanes;

struct lanes *lanes_open(uv_loop_t *loop, struct sockets *sockets, lane_done_fn *on_done);
/* Every lane must be empty. */
void lanes_close(struct lanes *lanes);

/* A lane with room, or NULL if descriptors are lacking for a new one. */
struct lane *lanes_pick(struct lanes *lanes, const struct endpoint *endpoint);
/* Each lane in turn. Only a request in a lane can make libcurl give up the idle connections there. */
struct lane *lanes_pick_next(struct lanes *lanes, const struct endpoint *endpoint);
/* Closes the lanes that have been empty for `idle_ms`, but for those that `warm_transfers` would use. */
void lanes_trim(struct lanes *lanes, int64_t idle_ms, int warm_transfers);
