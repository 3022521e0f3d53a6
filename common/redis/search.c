#include "common/redis/search.h"

#include <errno.h>

#include "common/base/alloc.h"
#include "common/redis/complaint.h"
#include "common/redis/dialog.h"
#include "common/redis/slots.h"

/* Nodes disagree for a moment after a failover, and may point at each other. */
enum { MAX_HOPS = 3 };

struct search {
    struct redis_client client;
    int slot;
    search_done_fn *done;
    void *ctx;

    struct node_list candidates;
    size_t current;
    int hops; /* Taken from the current candidate. */

    struct redis_node node;
    struct dialog *dialog;
    bool logged_in, asked_for_slots;
    size_t hello_index;
    struct redis_facts facts;
};

static void on_heard(void *ctx, redisReply *const *replies, const struct error *failure);

static void visit(struct search *search, const struct redis_node *node) {
    const struct redis_url *url = &search->client.server->url;
    dialog_close(search->dialog);
    search->node = *node;
    search->asked_for_slots = false;
    search->dialog = dialog_open(&search->client, node, on_heard, search);
    search->logged_in = dialog_log_in(search->dialog, url->login);
    search->hello_index = dialog_say(search->dialog, COMMAND("HELLO", "2"));
    dialog_say(search->dialog, COMMAND("INFO"));
    dialog_say(search->dialog, COMMAND("CLIENT", "SETNAME", program_invocation_short_name));
    if (url->database == 0) return;
    struct redis_command select = COMMAND("SELECT");
    command_add_integer(&select, url->database);
    dialog_say(search->dialog, select);
}

void search_cancel(struct search *search) {
    if (!search) return;
    dialog_close(search->dialog);
    free(search);
}

static void finish(struct search *search, const struct error *failure) {
    search_done_fn *done = search->done;
    void *ctx = search->ctx;
    struct redis_facts facts = search->facts;
    struct connection *connection = NULL;
    if (!failure) {
        connection = dialog_release(search->dialog);
        search->dialog = NULL;
    }
    search_cancel(search);
    done(ctx, connection, &facts, failure);
}

/* Other candidates are tried only if this one was of no use: they would name the same owner, or refuse alike. */
static void move_on(struct search *search, struct error cause) {
    struct directory *directory = search->client.server->directory;
    directory_demote(directory, &search->candidates.nodes[search->current]);
    directory_demote(directory, &search->node);
    error_wrap(&cause, "Redis at %s", node_name(&search->node).text);
    if (cause.kind == ERROR_UNREACHABLE && search->hops == 0 && ++search->current < search->candidates.count)
        visit(search, &search->candidates.nodes[search->current]);
    else
        finish(search, &cause);
}

static bool accepted(const redisReply *reply, struct error *err) {
    if (reply->type != REDIS_REPLY_ERROR) return true;
    complaint_read(reply->str, err);
    return false;
}

static bool check_server(const struct search *search, struct error *err) {
    const struct redis_facts *facts = &search->facts;
    if (!facts_is_supported(facts))
        return error_set(err, ERROR_INCOMPATIBLE, "its version is %s, and Muster needs Redis 6.2 or newer",
                         facts->version[0] ? facts->version : "too old to say");
    if (facts->mode == REDIS_SENTINEL)
        return error_set(err, ERROR_INCOMPATIBLE, "it is a Sentinel: use a URL like redis+sentinel://HOST:PORT/NAME");
    if (facts->mode == REDIS_CLUSTER && search->slot == NO_SLOT)
        return error_set(err, ERROR_INCOMPATIBLE, "it is a Redis Cluster, which needs --shards N (such as --shards 3)");
    if (facts->loading) return error_set(err, ERROR_UNREACHABLE, "it is still LOADING its data");
    if (facts->replica && facts->mode != REDIS_CLUSTER)
        return error_set(err, ERROR_UNREACHABLE, "it is a READONLY replica, not the primary");
    return true;
}

/* INFO and CLIENT SETNAME may be denied, and HELLO is unknown before Redis 6. */
static bool check_greeting(struct search *search, redisReply *const *replies, struct error *err) {
    if (search->logged_in && !accepted(replies[0], err)) return false;
    redisReply *const *hello = replies + search->hello_index;
    const redisReply *info = hello[1];
    if (!accepted(*hello, err) && err->kind != ERROR_SYSTEM) return false;
    if (!accepted(info, err) && err->kind == ERROR_UNREACHABLE) return false;
    search->facts = facts_read(*hello, info);
    if (!check_server(search, err)) return false;

    int64_t database = search->client.server->url.database;
    if (database == 0 || accepted(hello[3], err)) return true;
    if (err->kind == ERROR_SYSTEM) err->kind = ERROR_INCOMPATIBLE;
    return error_wrap(err, "cannot use database %d", (int)database);
}

static bool find_owner(struct search *search, const redisReply *reply, struct redis_node *owner, struct error *err) {
    if (!accepted(reply, err)) return false;
    struct node_list members = {.count = 0};
    bool served = slots_read(reply, &search->node, search->slot, owner, &members);
    if (members.count) directory_learn(search->client.server->directory, &members);
    if (!served) return error_set(err, ERROR_UNREACHABLE, "no node of the Cluster serves slot %d", search->slot);
    if (search->hops == MAX_HOPS && !node_equal(owner, &search->node))
        return error_set(err, ERROR_UNREACHABLE, "the Cluster disagrees on who serves slot %d", search->slot);
    return true;
}

static void on_slots(struct search *search, const redisReply *reply) {
    struct redis_node owner;
    struct error cause;
    if (!find_owner(search, reply, &owner, &cause)) {
        move_on(search, cause);
    } else if (node_equal(&owner, &search->node)) {
        finish(search, NULL);
    } else {
        search->hops++;
        visit(search, &owner);
    }
}

static void on_heard(void *ctx, redisReply *const *replies, const struct error *failure) {
    struct search *search = ctx;
    struct error cause;
    if (failure) {
        move_on(search, *failure);
    } else if (search->asked_for_slots) {
        on_slots(search, replies[0]);
    } else if (!check_greeting(search, replies, &cause)) {
        move_on(search, cause);
    } else if (search->facts.mode == REDIS_CLUSTER) {
        search->asked_for_slots = true;
        dialog_say(search->dialog, COMMAND("CLUSTER", "SLOTS"));
    } else {
        finish(search, NULL);
    }
}

struct search *search_start(const struct redis_client *client, const struct redis_node *only, int slot,
                            search_done_fn *done, void *ctx) {
    struct search *search = NEW(struct search);
    search->client = *client;
    search->slot = slot;
    search->done = done;
    search->ctx = ctx;
    if (only)
        node_list_add(&search->candidates, only);
    else
        directory_list(client->server->directory, &search->candidates);
    visit(search, &search->candidates.nodes[0]);
    return search;
}
