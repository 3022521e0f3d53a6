#include "common/engine/expansion.h"

#include <inttypes.h>

#include "common/base/alloc.h"
#include "common/engine/feed.h"
#include "common/model/task.h"
#include "common/store/routes.h"

enum { PIECE_BYTES = 256 << 10, MAX_ITEMS_BYTES = 500 << 20 /* They share one Redis string. */ };

struct expansion {
    const struct shift *shift;
    struct snapshot *task;
    const struct step *step; /* The next one. */

    struct chain *chains; /* By position among the task's names. */
    size_t chain_count;
    uint32_t *targets;    /* The positions of the step's own endpoints, if it names any. */
    uint32_t *chain_ends; /* For each chain, its last route so far. */

    struct route *routes; /* Kept to the end, since each must learn which is next for its endpoint. */
    uint32_t route_count;
    struct buffer items; /* Not yet written. */
    int64_t items_offset;
};

static uint32_t position_of(struct expansion *expansion, const char *endpoint) {
    for (uint32_t i = 0; i < expansion->task->name_count; i++)
        if (span_is(expansion->task->names[i], endpoint)) return i;
    expansion->chains[expansion->chain_count].endpoint = span_of(endpoint);
    return (uint32_t)expansion->chain_count++;
}

static void list_endpoints(struct expansion *expansion) {
    size_t own_count = expansion->step->endpoint_count;
    expansion->chain_count = expansion->task->name_count;
    expansion->chains = NEW_ARRAY(struct chain, expansion->chain_count + own_count);
    expansion->chain_ends = NEW_ARRAY(uint32_t, expansion->chain_count + own_count);
    expansion->targets = NEW_ARRAY(uint32_t, own_count + 1);
    for (size_t i = 0; i < expansion->chain_count; i++) expansion->chains[i].endpoint = expansion->task->names[i];
    for (size_t i = 0; i < own_count; i++)
        expansion->targets[i] = position_of(expansion, expansion->step->endpoints[i]);
}

static void add_route(struct expansion *expansion, uint32_t endpoint, struct span item) {
    uint32_t place = expansion->route_count++;
    uint32_t index = expansion->task->total + place;
    expansion->routes[place] = (struct route){
        .step = expansion->task->step + 1,
        .endpoint = endpoint,
        .item_offset = (uint32_t)(expansion->items_offset + (int64_t)expansion->items.length),
        .item_length = (uint32_t)item.length,
    };
    if (expansion->chains[endpoint].count++ == 0)
        expansion->chains[endpoint].first = index;
    else
        expansion->routes[expansion->chain_ends[endpoint]].next = index;
    expansion->chain_ends[endpoint] = place;
}

static bool write_piece(struct expansion *expansion, struct span items, uint32_t first_route, struct span routes,
                        struct error *err) {
    const struct shift *shift = expansion->shift;
    int64_t routes_offset = ((int64_t)expansion->task->total + first_route) * ROUTE_SIZE;
    struct step_piece piece = {expansion->items_offset, items, routes_offset, routes};
    expansion->items_offset += (int64_t)items.length;
    return shift_go_on(shift, err) && chore_write_step(shift->chore, shift->store, piece, err);
}

/* Writes the items' whole pieces, and keeps the remainder. */
static bool write_items(struct expansion *expansion, struct error *err) {
    struct span rest = buffer_span(&expansion->items);
    for (; rest.length >= PIECE_BYTES; rest = span_skip(rest, PIECE_BYTES))
        if (!write_piece(expansion, span_head(rest, PIECE_BYTES), 0, SPAN(""), err)) return false;
    memmove(expansion->items.data, rest.data, rest.length);
    buffer_truncate(&expansion->items, rest.length);
    return true;
}

static bool add_item(struct expansion *expansion, uint32_t origin, struct span item, struct error *err) {
    if (expansion->items_offset + (int64_t)(expansion->items.length + item.length) > MAX_ITEMS_BYTES)
        return error_set(err, ERROR_INPUT, "a task's items can take at most %d MiB", MAX_ITEMS_BYTES >> 20);
    if (expansion->step->endpoint_count == 0) add_route(expansion, origin, item);
    for (size_t i = 0; i < expansion->step->endpoint_count; i++) add_route(expansion, expansion->targets[i], item);
    buffer_append(&expansion->items, item);
    return expansion->items.length < PIECE_BYTES || write_items(expansion, err);
}

static bool add_items(struct expansion *expansion, struct error *err) {
    struct snapshot *task = expansion->task;
    struct feed *feed = feed_open(task, task->step, task->answers, task->answer_count, NULL);
    enum pull pull = PULL_BUSY;
    while (pull == PULL_ROW || pull == PULL_BUSY) {
        struct span row;
        pull = shift_go_on(expansion->shift, err) ? feed_next(feed, expansion->shift->store, &row, err) : PULL_FAILED;
        if (pull == PULL_ROW && !add_item(expansion, feed_answer(feed)->endpoint, row, err)) pull = PULL_FAILED;
    }
    feed_close(feed);
    return pull == PULL_END;
}

/* The last of the items go with the first of the routes, so a small step is one call. */
static bool write_routes(struct expansion *expansion, struct error *err) {
    struct buffer piece = {0};
    bool is_written = true;
    for (uint32_t next = 0; is_written && next < expansion->route_count;) {
        uint32_t first = next;
        while (next < expansion->route_count && piece.length < PIECE_BYTES)
            route_append(&piece, &expansion->routes[next++]);
        is_written = write_piece(expansion, buffer_span(&expansion->items), first, buffer_span(&piece), err);
        buffer_truncate(&expansion->items, 0);
        buffer_truncate(&piece, 0);
    }
    buffer_free(&piece);
    return is_written;
}

bool expansion_run(const struct shift *shift, struct error *err) {
    struct snapshot *task = &shift->chore->task;
    if (!snapshot_list_answers(task, shift->store, ANSWERS_TO_EXPAND, err)) return false;
    const struct step *step = &task->plan->steps[task->step + 1];
    int64_t added = task->row_count * (step->endpoint_count ? (int64_t)step->endpoint_count : 1);
    if (task->total + added > TASK_MAX_SUBTASKS)
        return error_set(err, ERROR_INPUT, "\"%s\" would add %" PRId64 " subtasks, and a task can have at most %d",
                         step->name, added, TASK_MAX_SUBTASKS);

    struct expansion expansion = {.shift = shift, .task = task, .step = step, .items_offset = task->items_length};
    expansion.routes = NEW_ARRAY(struct route, (size_t)added + 1);
    list_endpoints(&expansion);
    bool is_done = add_items(&expansion, err) && write_routes(&expansion, err) &&
                   chore_finish_step(shift->chore, shift->store, expansion.chains, expansion.chain_count, err);
    buffer_free(&expansion.items);
    free(expansion.routes);
    free(expansion.targets);
    free(expansion.chain_ends);
    free(expansion.chains);
    return is_done;
}
