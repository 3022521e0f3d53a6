#include "common/store/settlement.h"

#include <inttypes.h>

#include "lua_scripts.h"

bool outcome_needs_staging(const struct outcome *outcome) {
    return outcome->kind == OUTCOME_ANSWER && (outcome->answer.length > STAGE_THRESHOLD_BYTES || outcome->run.length);
}

struct settlement settlement_start(const struct shard *shard, struct holder holder, bool brings_answers) {
    struct settlement settlement = {.command = lease_script(shard, &script_settle, holder)};
    command_add_integer(&settlement.command, brings_answers);
    return settlement;
}

/* Returns the kind, as settle.lua names it, and gives the detail that goes with it. */
static const char *describe(const struct outcome *outcome, struct buffer *scratch, struct span *detail) {
    const char *kind = "again";
    if (outcome_needs_staging(outcome)) {
        kind = "staged";
        buffer_append_byte(scratch, '{');
        staged_write_member(&outcome->staged_answer, "answer", scratch);
        staged_write_member(&outcome->staged_run, "run", scratch);
        buffer_append_byte(scratch, '}');
    } else if (outcome->kind == OUTCOME_ANSWER) {
        *detail = outcome->answer;
        return "answer";
    } else if (outcome->kind == OUTCOME_FAILED) {
        kind = "failed";
        failure_write_json(outcome->failure, scratch);
    } else {
        buffer_printf(scratch, "%" PRId64 " %d %d %d", outcome->delay_ms, outcome->tries.attempts,
                      outcome->tries.retries_spent, outcome->tries.workers_lost);
    }
    *detail = buffer_span(scratch);
    return kind;
}

void settlement_add(struct settlement *settlement, struct span ref, uint32_t index, const struct outcome *outcome) {
    static const enum mark_state STATES[] = {
        [OUTCOME_ANSWER] = MARK_SUCCEEDED, [OUTCOME_FAILED] = MARK_FAILED, [OUTCOME_AGAIN] = MARK_UNSETTLED};
    struct redis_command *command = &settlement->command;
    struct buffer *scratch = &settlement->scratch;
    buffer_truncate(scratch, 0);
    claim_append_name(scratch, ref, index);
    command_add(command, buffer_span(scratch));

    struct mark mark = outcome->mark;
    mark.state = STATES[outcome->kind];
    char mark_bytes[MARK_SIZE];
    mark_encode(&mark, mark_bytes);
    struct span detail;
    buffer_truncate(scratch, 0);
    command_add_text(command, describe(outcome, scratch, &detail));
    command_add(command, (struct span){mark_bytes, MARK_SIZE});
    command_add(command, detail);
}

void settlement_send(struct shard *shard, struct settlement *settlement, shard_reply_fn *done, void *ctx) {
    buffer_free(&settlement->scratch);
    shard_send(shard, &settlement->command, done, ctx);
}

bool settlement_was_taken(const redisReply *reply) { return span_is(reply_span(reply), "settled"); }
