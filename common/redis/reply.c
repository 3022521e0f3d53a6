#include "common/redis/reply.h"

struct span reply_span(const redisReply *reply) {
    if (!reply || (reply->type != REDIS_REPLY_STRING && reply->type != REDIS_REPLY_STATUS)) return SPAN_NONE;
    return (struct span){reply->str, reply->len};
}

int64_t reply_integer(const redisReply *reply) {
    if (reply && reply->type == REDIS_REPLY_INTEGER) return reply->integer;
    int64_t value;
    return span_to_integer(reply_span(reply), &value) ? value : 0;
}

bool reply_has_more(const struct reply_reader *reader) {
    return reader->array && reader->array->type == REDIS_REPLY_ARRAY && reader->next < reader->array->elements;
}

const redisReply *reply_next(struct reply_reader *reader) {
    return reply_has_more(reader) ? reader->array->element[reader->next++] : NULL;
}

struct span reply_next_span(struct reply_reader *reader) {
    return reply_span(reply_next(reader));
}

int64_t reply_next_integer(struct reply_reader *reader) { return reply_integer(reply_next(reader)); }
