#include "common/redis/dialog.h"

#include <assert.h>

#include "common/base/alloc.h"
#include "common/redis/complaint.h"

struct replies {
    redisReply *items[MAX_DIALOG_COMMANDS];
    size_t count;
};

struct dialog {
    struct connection *connection;
    dialog_fn *heard;
    void *ctx;
    size_t said;
    struct replies replies;
};

static void free_replies(struct replies *replies) {
    for (size_t i = 0; i < replies->count; i++) freeReplyObject(replies->items[i]);
}

static void on_reply(void *ctx, struct exchange *exchange, redisReply *reply) {
    struct dialog *dialog = ctx;
    exchange_finish(exchange, NULL, NULL);
    dialog->replies.items[dialog->replies.count++] = reply;
    if (dialog->replies.count < dialog->said) return;

    struct replies replies = dialog->replies; /* They outlive a dialog that the callee closes. */
    dialog->said = dialog->replies.count = 0;
    dialog->heard(dialog->ctx, replies.items, NULL);
    free_replies(&replies);
}

/* A server that turns a client away says why, then hangs up. */
static void on_lost(void *ctx, const struct error *cause) {
    struct dialog *dialog = ctx;
    struct error parting;
    const redisReply *first = dialog->replies.count ? dialog->replies.items[0] : NULL;
    bool explained = first && first->type == REDIS_REPLY_ERROR && complaint_read(first->str, &parting) != REMEDY_NONE;
    dialog->heard(dialog->ctx, NULL, explained ? &parting : cause);
}

struct dialog *dialog_open(const struct redis_client *client, const struct redis_node *node, dialog_fn *heard,
                           void *ctx) {
    struct dialog *dialog = NEW(struct dialog);
    *dialog = (struct dialog){.heard = heard, .ctx = ctx};
    struct connection_events events = {.on_reply = on_reply, .on_lost = on_lost, .ctx = dialog};
    dialog->connection = connection_open(client, node, events);
    return dialog;
}

struct connection *dialog_release(struct dialog *dialog) {
    struct connection *connection = dialog->connection;
    free_replies(&dialog->replies);
    free(dialog);
    return connection;
}

void dialog_close(struct dialog *dialog) {
    if (dialog) exchange_queue_fail(connection_close(dialog_release(dialog)), NULL);
}

size_t dialog_say(struct dialog *dialog, struct redis_command command) {
    assert(dialog->said < MAX_DIALOG_COMMANDS);
    connection_send(dialog->connection, exchange_new(&command, NULL, NULL));
    return dialog->said++;
}

bool dialog_log_in(struct dialog *dialog, struct redis_login login) {
    if (login.user)
        dialog_say(dialog, COMMAND("AUTH", login.user, login.password ? login.password : ""));
    else if (login.password)
        dialog_say(dialog, COMMAND("AUTH", login.password));
    return login.user || login.password;
}
