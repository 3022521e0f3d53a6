/* claimer.h: decides what to claim from one shard, and starts what arrives. Loop thread only.
 *
 * It claims only from endpoints that have work, a free slot here and a permit from their gate, so a slow endpoint
 * blocks nobody and no backlog sits in this process. A claim costs the same however many endpoints are configured. */
#pragma once

#include "common/base/span.h"

struct session;
struct site;

struct claimer {
    struct prospect *prospects; /* Served from the front, and then moved to the back. */
    struct claim *in_flight;
    int in_flight_count;
    bool has_fresh_permits; /* They lapse if unused, so they do not wait for the claim in flight. */
    struct timer *pause;
};

/* `names` and `refs` are lines. */
void claimer_note_work(struct session *session, struct span names);
void claimer_note_closed(struct session *session, struct span refs);
/* The site's gate may give more now. For every shard. */
void claimers_unblock(struct site *site);

void claimer_send(struct session *session);
