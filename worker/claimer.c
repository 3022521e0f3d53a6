#include "worker/claimer.h"

#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "worker/lineup.h"
#include "worker/session.h"
#include "worker/share.h"
#include "worker/subtask.h"

enum {
    MAX_ENDPOINTS = 32, /* In one claim. */
    MAX_SUBTASKS = 400,
    ENOUGH_LINED_UP = 256,
    MAX_DOOMED = 64, /* Of one endpoint. */
    MAX_IN_FLIGHT = 4,
    CONFIG_CHANGE_PAUSE_MS = 20,
};

/* What one claim wants of one endpoint. */
struct ask {
    struct prospect *prospect;
    struct grant grant;
    int count;
    unsigned wakes;
    int64_t due_within_ms;
};

struct claim {
    struct claim *prev, *next;
    struct session *session;
    int tolerance;
    struct buffer known_refs;
    struct buffer closed_refs; /* A notice can overtake the reply that brings the task's subtasks. */
    int ask_count;
    struct ask asks[];
};

static void unlist(struct claimer *claimer, struct prospect *prospect) {
    if (!prospect->prev) return;
    DL_DELETE(claimer->prospects, prospect);
    prospect->prev = NULL;
    prospect->site->users--;
}

static void list_last(struct claimer *claimer, struct prospect *prospect) {
    if (prospect->prev) return;
    DL_APPEND(claimer->prospects, prospect);
    prospect->site->users++;
}

void claimer_note_work(struct session *session, struct span names) {
    for (struct span name; span_split(&names, '\n', &name);) {
        struct site *site = roster_site(&session->worker->roster, name);
        if (!site) continue;
        struct prospect *prospect = &site->prospects[session->index];
        prospect->wakes++;
        prospect->is_blocked = false;
        list_last(&session->claimer, prospect);
        worker_wake(session->worker);
    }
}

static void abandon_tasks(struct session *session, struct span refs) {
    for (struct span ref; span_split(&refs, '\n', &ref);) {
        struct brief *brief = briefs_find(&session->briefs, ref);
        for (struct subtask *subtask = brief ? brief->subtasks : NULL; subtask; subtask = subtask->next_of_brief)
            subtask_abandon(subtask);
    }
}

void claimer_note_closed(struct session *session, struct span refs) {
    abandon_tasks(session, refs);
    for (struct claim *claim = session->claimer.in_flight; claim; claim = claim->next) {
        buffer_append(&claim->closed_refs, refs);
        buffer_append_byte(&claim->closed_refs, '\n');
    }
}

void claimers_unblock(struct site *site) {
    struct worker *worker = site->owner;
    for (int i = 0; i < worker->roster.shard_count; i++) {
        site->prospects[i].is_blocked = false;
        if (site->prospects[i].prev) worker->sessions[i]->claimer.has_fresh_permits = true;
    }
    worker_wake(worker);
}

static int room_of(const struct site *site) {
    const struct pool *pool = site->pool;
    int others = (int)pool->spec->endpoint_count - 1;
    return share_room((struct share){.max = pool->spec->max,
                                     .free = pool->spec->max - pool->busy,
                                     .held = site->held,
                                     .others = others,
                                     .others_idle = others - pool->active_sites + (site->held > 0)});
}

/* Returns how many prospects could use a claim now. Subtasks already here have the first right to permits. */
static int choose_prospects(struct claimer *claimer, struct prospect *chosen[MAX_ENDPOINTS]) {
    int count = 0;
    for (struct prospect *prospect = claimer->prospects, *next; prospect && count < MAX_ENDPOINTS; prospect = next) {
        next = prospect->next;
        const struct site *site = prospect->site;
        if (!site->endpoint)
            unlist(claimer, prospect);
        else if (!prospect->is_blocked && !site->awaiting_permit && room_of(site) > 0)
            chosen[count++] = prospect;
    }
    return count;
}

/* Equal parts keep a task's subtasks together in one claim, and so in one settlement, where they cost least. */
static void divide_slots(struct prospect *const *chosen, int count, int parts[MAX_ENDPOINTS]) {
    for (int i = 0; i < count; i++) {
        const struct pool *pool = chosen[i]->site->pool;
        int rivals = 1;
        for (int j = 0; j < count; j++) rivals += j != i && chosen[j]->site->pool == pool;
        parts[i] = (int)clamp((pool->spec->max - pool->busy) / rivals, 1, MAX_SUBTASKS / count);
    }
}

/* Returns false if there is nothing to ask for. */
static bool plan_ask(struct prospect *prospect, int part, struct ask *ask) {
    struct site *site = prospect->site;
    int wanted = (int)min_of(part, room_of(site));
    if (wanted == 0) return false;
    struct gate_offer offer = gate_ask(site->gate, wanted);
    *ask = (struct ask){.prospect = prospect, .grant = {site}, .wakes = prospect->wakes};
    if (offer.permits > 0) {
        ask->count = offer.permits;
        ask->grant.pool = site->pool;
        site->pool->users++;
        site_hold_slots(site, site->pool, offer.permits);
    } else if (offer.down || offer.held_for_ms > 0) {
        ask->count = MAX_DOOMED; /* They are claimed only to be failed, so they need no slot. */
        ask->grant.held_for_ms = ask->due_within_ms = offer.down ? 0 : offer.held_for_ms;
    } else {
        prospect->is_blocked = true;
        return false;
    }
    site->users++;
    return true;
}

/* Gives back what the ask was promised and did not use. */
static void finish_ask(struct ask *ask, int used) {
    struct grant *grant = &ask->grant;
    if (grant->pool) {
        site_hold_slots(grant->site, grant->pool, used - ask->count);
        if (used < ask->count) gate_return(grant->site->gate, ask->count - used);
        grant->pool->users--;
    }
    grant->site->users--;
}

/* Returns how many subtasks the endpoint gave. */
static int open_subtasks(struct session *session, struct claim_reader *reader, const struct ask *ask,
                         struct subtask **claimed) {
    bool has_more = claim_next_endpoint(reader);
    int count = 0;
    for (struct claimed_subtask entry; claim_next_subtask(reader, &entry); count++) {
        struct brief *brief = briefs_find(&session->briefs, entry.ref);
        if (entry.index >= brief->plain_count) claim_read_route(reader, &entry);
        subtask_open(session, brief, &entry, &ask->grant, claimed);
    }
    struct prospect *prospect = ask->prospect;
    bool is_news = prospect->wakes != ask->wakes;
    if (!has_more && !is_news) unlist(&session->claimer, prospect);
    if (ask->due_within_ms && count == 0 && !is_news) prospect->is_blocked = true;
    return count;
}

static void receive(struct claim *claim, struct claim_reader *reader, int used[MAX_ENDPOINTS]) {
    struct session *session = claim->session;
    struct claim_reader again = *reader;
    struct claimed_task task;
    while (claim_next_task(reader, &task)) briefs_add(&session->briefs, &task);
    struct subtask *claimed = NULL;
    for (int i = 0; i < claim->ask_count; i++) used[i] = open_subtasks(session, reader, &claim->asks[i], &claimed);
    lineup_add(session->worker, claimed);
    while (claim_next_task(&again, &task)) briefs_release(&session->briefs, briefs_find(&session->briefs, task.ref));
    abandon_tasks(session, buffer_span(&claim->closed_refs));
    if (session->worker->phase == WORKER_HANDING_BACK) session_hand_back(session);
}

static void on_claimed(void *ctx, const redisReply *reply, const struct error *failure) {
    struct claim *claim = ctx;
    struct session *session = claim->session;
    struct claim_reader reader;
    int used[MAX_ENDPOINTS] = {0};
    session->worker->tolerance += claim->tolerance;
    enum claim_result result = failure ? CLAIM_LEASE_LOST : claim_read(reply, &reader);
    if (failure) {
        settler_note_failure(session, failure);
    } else if (result == CLAIM_DONE) {
        settler_note_room(session);
        receive(claim, &reader, used);
    } else if (result == CLAIM_CONFIG_CHANGED) {
        config_sync_refresh(member_config_sync(session->worker->member));
        timer_set(session->claimer.pause, CONFIG_CHANGE_PAUSE_MS);
    } else {
        session_request_resume(session);
    }

    for (int i = 0; i < claim->ask_count; i++) finish_ask(&claim->asks[i], used[i]);
    briefs_release_listed(&session->briefs, buffer_span(&claim->known_refs));
    DL_DELETE(session->claimer.in_flight, claim);
    session->claimer.in_flight_count--;
    buffer_free(&claim->known_refs);
    buffer_free(&claim->closed_refs);
    free(claim);
    worker_wake(session->worker);
}

static void send_claim(struct session *session, struct claim *claim) {
    struct worker *worker = session->worker;
    claim->session = session;
    claim->tolerance = worker->tolerance;
    worker->tolerance = 0;
    briefs_hold_large(&session->briefs, &claim->known_refs);
    struct redis_command command = claim_start(session->shard, session->holder, worker->roster.config->digest.text,
                                               claim->tolerance, buffer_span(&claim->known_refs));
    for (const struct ask *ask = claim->asks; ask < claim->asks + claim->ask_count; ask++) {
        claim_add_endpoint(&command, ask->grant.site->name, ask->count, ask->due_within_ms);
        unlist(&session->claimer, ask->prospect);
        list_last(&session->claimer, ask->prospect);
    }
    DL_APPEND(session->claimer.in_flight, claim);
    session->claimer.in_flight_count++;
    worker->first_to_claim = (session->index + 1) % worker->roster.shard_count;
    shard_send(session->shard, &command, on_claimed, claim);
}

static bool may_claim(const struct session *session) {
    const struct claimer *claimer = &session->claimer;
    return claimer->in_flight_count < (claimer->has_fresh_permits ? MAX_IN_FLIGHT : 1) &&
           (claimer->has_fresh_permits || session->worker->claimed_count < ENOUGH_LINED_UP) &&
           !timer_is_set(claimer->pause) && settler_has_room(session) &&
           http_client_has_room(session->worker->roster.client);
}

void claimer_send(struct session *session) {
    if (!may_claim(session)) return;
    session->claimer.has_fresh_permits = false;
    struct prospect *chosen[MAX_ENDPOINTS];
    int parts[MAX_ENDPOINTS];
    int count = choose_prospects(&session->claimer, chosen);
    if (count == 0) return;
    divide_slots(chosen, count, parts);

    struct claim *claim = alloc_zeroed(1, sizeof *claim + (size_t)count * sizeof claim->asks[0]);
    for (int i = 0; i < count; i++) claim->ask_count += plan_ask(chosen[i], parts[i], &claim->asks[claim->ask_count]);
    if (claim->ask_count > 0) {
        send_claim(session, claim);
        return;
    }
    free(claim);
    if (count == MAX_ENDPOINTS) worker_wake(session->worker); /* Those after them have not been asked. */
}
