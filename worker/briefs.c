#include "worker/briefs.h"

#include <assert.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"

enum { LARGE_QUERY_BYTES = 16 * 1024, PLANS_KEPT = 64 };

/* Most tasks have one of a few plans, so each is parsed once. */
struct known_plan {
    struct plan *plan;
    UT_hash_handle hh;
};

static void forget_oldest_plan(struct briefs *briefs) {
    struct known_plan *known = briefs->plans;
    assert(!known->hh.prev);
    HASH_DEL(briefs->plans, known);
    plan_release(known->plan);
    free(known);
}

static struct plan *plan_of(struct briefs *briefs, struct span text) {
    struct known_plan *known;
    HASH_FIND(hh, briefs->plans, text.data, text.length, known);
    if (known) return plan_retain(known->plan);

    struct error err;
    struct plan *plan = plan_parse(text, &err);
    if (!plan) {
        log_debug("cannot read a task's plan: %s", err.message);
        return NULL;
    }
    if (HASH_COUNT(briefs->plans) == PLANS_KEPT) forget_oldest_plan(briefs);
    known = NEW(struct known_plan);
    known->plan = plan_retain(plan);
    HASH_ADD_KEYPTR(hh, briefs->plans, plan->text.data, plan->text.length, known);
    return plan;
}

static bool is_large(const struct brief *brief) { return brief->query.length > LARGE_QUERY_BYTES; }

static struct span keep(char **room, struct span text) {
    struct span copy = {*room, text.length};
    if (text.length) memcpy(*room, text.data, text.length);
    *room += text.length;
    return copy;
}

struct brief *briefs_add(struct briefs *briefs, const struct claimed_task *task) {
    struct brief *brief = briefs_find(briefs, task->ref);
    if (!brief) {
        brief = alloc_zeroed(1, sizeof *brief + task->ref.length + task->query.length + task->traceparent.length);
        char *room = brief->bytes;
        brief->ref = keep(&room, task->ref);
        brief->query = keep(&room, task->query);
        brief->traceparent = keep(&room, task->traceparent);
        brief->plan = task->plan.data ? plan_of(briefs, task->plan) : NULL;
        brief->sequence = briefs->made_count++;
        brief->plain_count = task->plain_count;
        brief->round = task->round;
        int64_t now_ms = clock_monotonic_ms();
        brief->started_ms = now_ms - task->age_ms;
        brief->due_ms = now_ms + task->left_ms;
        briefs->large_count += is_large(brief);
        HASH_ADD_KEYPTR(hh, briefs->by_ref, brief->ref.data, brief->ref.length, brief);
    }
    brief->holds++;
    return brief;
}

struct brief *briefs_find(const struct briefs *briefs, struct span ref) {
    struct brief *brief;
    HASH_FIND(hh, briefs->by_ref, ref.data, ref.length, brief);
    return brief;
}

void briefs_release(struct briefs *briefs, struct brief *brief) {
    if (--brief->holds > 0) return;
    assert(briefs->by_ref);
    HASH_DEL(briefs->by_ref, brief);
    briefs->large_count -= is_large(brief);
    plan_release(brief->plan);
    free(brief);
}

void briefs_close(struct briefs *briefs) {
    while (briefs->plans) forget_oldest_plan(briefs);
}

void briefs_hold_large(struct briefs *briefs, struct buffer *refs) {
    for (struct brief *brief = briefs->large_count ? briefs->by_ref : NULL; brief; brief = brief->hh.next) {
        if (!is_large(brief)) continue;
        brief->holds++;
        buffer_append(refs, brief->ref);
        buffer_append_byte(refs, '\n');
    }
}

void briefs_release_listed(struct briefs *briefs, struct span refs) {
    for (struct span ref; span_split(&refs, '\n', &ref);) briefs_release(briefs, briefs_find(briefs, ref));
}
