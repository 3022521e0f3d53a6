/* dialog.h: a connection in its first moments: say a few commands, get all their replies at once, decide, repeat.
 * Loop thread only. */
#pragma once

#include "common/redis/connection.h"

enum { MAX_DIALOG_COMMANDS = 8 };

struct dialog;

/* `replies`, in the order said and error replies included, are valid during the call. With `failure` there are none,
 * and the callee must close the dialog. It may always close it, or say more. */
typedef void dialog_fn(void *ctx, redisReply *const *replies, const struct error *failure);

struct dialog *dialog_open(const struct redis_client *client, const struct redis_node *node, dialog_fn *heard,
                           void *ctx);
/* Accepts NULL. */
void dialog_close(struct dialog *dialog);
/* Closes the dialog but not its connection, which the caller must hand over to new events at once. */
struct connection *dialog_release(struct dialog *dialog);

/* Takes `command`. Returns the index of its reply. */
size_t dialog_say(struct dialog *dialog, struct redis_command command);
/* Says AUTH, unless `login` is empty. */
bool dialog_log_in(struct dialog *dialog, struct redis_login login);
