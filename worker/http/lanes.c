#include "worker/http/lanes.h"

#include <uthash.h>

#include "common/base/alloc.h"

/* A lane remembers one parsed CA file. Private CAs get the last chain, so that they never evict the system's. */
enum { PUBLIC_CHAINS = 8, CHAINS = PUBLIC_CHAINS + 1 };

struct chain {
    struct lane **lanes;
    size_t length;
};

struct lanes {
    uv_loop_t *loop;
    struct sockets *sockets;
    lane_done_fn *on_done;
    struct chain chains[CHAINS];
    size_t turn;
};

struct lanes *lanes_open(uv_loop_t *loop, struct sockets *sockets, lane_done_fn *on_done) {
    struct lanes *lanes = NEW(struct lanes);
    *lanes = (struct lanes){.loop = loop, .sockets = sockets, .on_done = on_done};
    return lanes;
}

void lanes_close(struct lanes *lanes) {
    lanes_trim(lanes, 0, 0);
    for (size_t i = 0; i < CHAINS; i++) free(lanes->chains[i].lanes);
    free(lanes);
}

static size_t chain_of(const struct endpoint *endpoint) {
    if (endpoint->tls.ca) return PUBLIC_CHAINS;
    unsigned hash = 0;
    HASH_SAX(endpoint->url.origin, strlen(endpoint->url.origin), hash);
    return hash % PUBLIC_CHAINS;
}

struct lane *lanes_pick(struct lanes *lanes, const struct endpoint *endpoint) {
    struct chain *chain = &lanes->chains[chain_of(endpoint)];
    for (size_t i = 0; i < chain->length; i++)
        if (lane_transfers(chain->lanes[i]) < LANE_TRANSFERS) return chain->lanes[i];
    if (!sockets_can_open(lanes->sockets)) return NULL;
    struct lane *lane = lane_open(lanes->loop, lanes->sockets, lanes->on_done);
    if (!lane) return NULL;
    chain->lanes = alloc_resize(chain->lanes, chain->length + 1, sizeof(struct lane *));
    return chain->lanes[chain->length++] = lane;
}

struct lane *lanes_pick_next(struct lanes *lanes, const struct endpoint *endpoint) {
    size_t count = 0;
    for (size_t i = 0; i < CHAINS; i++) count += lanes->chains[i].length;
    size_t position = lanes->turn++ % (count + 1);
    for (size_t i = 0; i < CHAINS; position -= lanes->chains[i++].length)
        if (position < lanes->chains[i].length) return lanes->chains[i].lanes[position];
    return lanes_pick(lanes, endpoint);
}

static void trim_chain(struct chain *chain, int64_t idle_ms, int warm_transfers) {
    size_t kept = 0;
    for (size_t i = 0; i < chain->length; i++) {
        bool is_warm = (int64_t)i * LANE_TRANSFERS < warm_transfers;
        if (is_warm || lane_idle_ms(chain->lanes[i]) < idle_ms)
            chain->lanes[kept++] = chain->lanes[i];
        else
            lane_close(chain->lanes[i]);
    }
    chain->length = kept;
}

void lanes_trim(struct lanes *lanes, int64_t idle_ms, int warm_transfers) {
    for (size_t i = 0; i < CHAINS; i++) trim_chain(&lanes->chains[i], idle_ms, warm_transfers);
}
