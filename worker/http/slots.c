#include "worker/http/slots.h"

#include <malloc.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/timer.h"

/* Slots fall idle one by one, and are closed in batches. */
enum { SHORTEST_SWEEP_GAP_MS = 100 };

struct slots {
    struct http_client *client;
    struct lanes *lanes;
    struct slot *idle; /* The most recently used first, so that a light load lets the rest age. */
    int size;
    int core;
    int64_t keep_alive_ms;
    struct timer *sweep;
    struct slots *prev, *next;
};

static void close_idle_slot(struct slots *slots, struct slot *slot) {
    DL_DELETE(slots->idle, slot);
    slot_close(slot);
    slots->size--;
}

static void on_sweep(void *ctx) {
    struct slots *slots = ctx;
    int size_before = slots->size;
    while (slots->idle && slots->size > slots->core) {
        struct slot *oldest = slots->idle->prev;
        int64_t left_ms = slots->keep_alive_ms - (int64_t)(uv_now(slots->client->loop) - oldest->idle_since_ms);
        if (left_ms > 0) {
            timer_set(slots->sweep, max_of(left_ms, SHORTEST_SWEEP_GAP_MS));
            break;
        }
        close_idle_slot(slots, oldest);
    }
    lanes_trim(slots->lanes, slots->keep_alive_ms, slots->core);
    if (slots->size <= size_before / 2) malloc_trim(0);
}

struct slots *slots_open(struct http_client *client) {
    struct slots *slots = NEW(struct slots);
    slots->client = client;
    slots->lanes = lanes_open(client->loop, client->sockets, slot_on_transfer_done);
    slots->sweep = timer_open(client->loop, on_sweep, slots);
    DL_APPEND(client->pools, slots);
    return slots;
}

static struct slot *grow(struct slots *slots) {
    slots->size++;
    return slot_open(slots->client, slots->lanes);
}

void slots_configure(struct slots *slots, int core, int64_t keep_alive_ms) {
    slots->core = core;
    slots->keep_alive_ms = keep_alive_ms;
    while (slots->size < core) slots_give_back(slots, grow(slots));
    timer_set(slots->sweep, 0);
}

int slots_size(const struct slots *slots) { return slots->size; }

void slots_close(struct slots *slots) {
    while (slots->idle) close_idle_slot(slots, slots->idle);
    lanes_close(slots->lanes);
    timer_close(slots->sweep);
    DL_DELETE(slots->client->pools, slots);
    free(slots);
}

struct http_client *slots_client(const struct slots *slots) {
    return slots->client;
}

struct slot *slots_take(struct slots *slots) {
    struct slot *slot = slots->idle;
    if (!slot) return grow(slots);
    DL_DELETE(slots->idle, slot);
    return slot;
}

void slots_give_back(struct slots *slots, struct slot *slot) {
    slot_abort(slot);
    request_trim(&slot->request);
    slot->idle_since_ms = uv_now(slots->client->loop);
    DL_PREPEND(slots->idle, slot);
    if (!timer_is_set(slots->sweep)) timer_set(slots->sweep, max_of(slots->keep_alive_ms, SHORTEST_SWEEP_GAP_MS));
}

void slots_shed_connections(struct http_client *client) {
    for (struct slots *slots = client->pools; slots; slots = slots->next) lanes_trim(slots->lanes, 0, 0);
}
