#include "common/redis/exchange.h"

#include <stdio.h>

#include "common/base/alloc.h"

struct exchange *exchange_new(struct redis_command *command, redis_reply_fn *done, void *ctx) {
    struct exchange *exchange = alloc_resize(NULL, 1, sizeof *exchange);
    *exchange = (struct exchange){.command = *command, .done = done, .ctx = ctx};
    exchange->header_length = (size_t)snprintf(exchange->header, sizeof exchange->header, "*%zu\r\n", command->count);
    *command = (struct redis_command){0};
    return exchange;
}

void exchange_finish(struct exchange *exchange, redisReply *reply, const struct error *failure) {
    if (exchange->lender)
        *exchange->lender = exchange->command;
    else
        command_free(&exchange->command);
    if (exchange->done) exchange->done(exchange->ctx, reply, failure);
    if (!exchange->lender) freeReplyObject(reply);
    free(exchange);
}

void exchange_queue_push(struct exchange_queue *queue, struct exchange *exchange) {
    exchange->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = exchange;
    queue->last = exchange;
}

struct exchange *exchange_queue_pop(struct exchange_queue *queue) {
    struct exchange *exchange = queue->first;
    if (exchange) queue->first = exchange->next;
    return exchange;
}

void exchange_queue_fail(struct exchange_queue queue, const struct error *failure) {
    for (struct exchange *exchange; (exchange = exchange_queue_pop(&queue));) exchange_finish(exchange, NULL, failure);
}
