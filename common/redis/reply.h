/* reply.h: reading a script's flat reply in order. Past the end, or on a wrong type, reads give SPAN_NONE or 0. */
#pragma once

#include <hiredis/hiredis.h>

#include "common/base/span.h"

/* A string or status reply; SPAN_NONE for any other, and for NULL. The bytes are followed by a NUL. */
struct span reply_span(const redisReply *reply);
/* An integer reply, or a string that holds one. */
int64_t reply_integer(const redisReply *reply);

struct reply_reader {
    const redisReply *array;
    size_t next;
};

static inline struct reply_reader reply_read(const redisReply *array) { return (struct reply_reader){array, 0}; }
bool reply_has_more(const struct reply_reader *reader);
/* NULL past the end. */
const redisReply *reply_next(struct reply_reader *reader);
struct span reply_next_span(struct reply_reader *reader);
int64_t reply_next_integer(struct reply_reader *reader);
