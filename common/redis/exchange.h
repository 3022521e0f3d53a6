/* exchange.h: a command on its way. It keeps its bytes until it is answered, so it is written without a copy and can
 * be sent again if Redis did not run it. */
#pragma once

#include <hiredis/hiredis.h>

#include "common/base/error.h"
#include "common/redis/command.h"

/* Exactly one of `reply` and `failure` is set; an error reply is a failure. Both are valid only during the call. */
typedef void redis_reply_fn(void *ctx, const redisReply *reply, const struct error *failure);

struct exchange {
    struct exchange *next;
    struct redis_command command;
    char header[sizeof "*18446744073709551615\r\n"];
    size_t header_length;
    redis_reply_fn *done; /* May be NULL. */
    void *ctx;
    struct redis_command *lender; /* If set, it gets the command back at the end, and `done` owns the reply. */
};

/* First in, first out. `{0}` is empty. */
struct exchange_queue {
    struct exchange *first, *last;
};

/* Takes `command`. */
struct exchange *exchange_new(struct redis_command *command, redis_reply_fn *done, void *ctx);
static inline size_t exchange_bytes(const struct exchange *exchange) {
    return exchange->header_length + exchange->command.arguments.length;
}
/* Runs `done`, and frees the exchange and the reply. */
void exchange_finish(struct exchange *exchange, redisReply *reply, const struct error *failure);

void exchange_queue_push(struct exchange_queue *queue, struct exchange *exchange);
/* NULL if empty. */
struct exchange *exchange_queue_pop(struct exchange_queue *queue);
/* Finishes each with `failure`. */
void exchange_queue_fail(struct exchange_queue queue, const struct error *failure);
