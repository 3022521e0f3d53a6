/* settlement.h: reporting what became of claimed subtasks, many in one call. */
#pragma once

#include "common/model/failure.h"
#include "common/store/claims.h"
#include "common/store/marks.h"
#include "common/store/stage.h"

enum outcome_kind {
    OUTCOME_ANSWER,
    OUTCOME_FAILED,
    OUTCOME_AGAIN, /* It goes back to its queue, if its task still wants it. */
};

/* Borrows what it points to. */
struct outcome {
    enum outcome_kind kind;
    struct mark mark; /* Its state is set from `kind`. */

    struct span answer, run; /* OUTCOME_ANSWER. */
    struct staged staged_answer, staged_run;
    const struct failure *failure; /* OUTCOME_FAILED. */
    int64_t delay_ms;              /* OUTCOME_AGAIN. */
    struct tries tries;
};

/* If so, its answer and any run must be staged before it is added. */
bool outcome_needs_staging(const struct outcome *outcome);

enum { SETTLEMENT_MAX_STRETCH = 128 };

struct settlement {
    struct redis_command command;
    struct buffer scratch;
    /* Consecutive subtasks of one task with outcomes of one kind, which share a report. */
    struct span ref;
    uint32_t first_index, count;
    const struct outcome *stretch[SETTLEMENT_MAX_STRETCH];
};

/* One that `brings_answers` is refused, with ERROR_FULL, by a Redis over `maxmemory`. */
struct settlement settlement_start(const struct shard *shard, struct holder holder, bool brings_answers);
/* Add them grouped by ref, and by ascending index. Borrows `ref` and `outcome` until settlement_send. */
void settlement_add(struct settlement *settlement, struct span ref, uint32_t index, const struct outcome *outcome);
/* A shard_send, which takes `settlement`. */
void settlement_send(struct shard *shard, struct settlement *settlement, shard_reply_fn *done, void *ctx);
/* False if the lease was lost, and nothing was recorded. */
bool settlement_was_taken(const redisReply *reply);
