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

/* As settle.lua names it. */
static const char *kind_of(const struct outcome *outcome) {
    static const char *const KINDS[] = {
        [OUTCOME_ANSWER] = "answer", [OUTCOME_FAILED] = "failed", [OUTCOME_AGAIN] = "again"};
    return outcome_needs_staging(outcome) ? "staged" : KINDS[outcome->kind];
}

static struct span detail_of(const struct outcome *outcome, struct buffer *scratch) {
    buffer_truncate(scratch, 0);
    if (outcome_needs_staging(outcome)) {
        buffer_append_byte(scratch, '{');
        staged_write_member(&outcome->staged_answer, "answer", scratch);
        staged_write_member(&outcome->staged_run, "run", scratch);
        buffer_append_byte(scratch, '}');
    } else if (outcome->kind == OUTCOME_ANSWER) {
        return outcome->answer;
    } else if (outcome->kind == OUTCOME_FAILED) {
        failure_write_json(outcome->failure, scratch);
    } else {
        buffer_printf(scratch, "%" PRId64 " %d %d %d", outcome->delay_ms, outcome->tries.attempts,
                      outcome->tries.retries_spent, outcome->tries.workers_lost);
    }
    return buffer_span(scratch);
}

static void encode_mark(const struct outcome *outcome, char bytes[MARK_SIZE]) {
    static const enum mark_state STATES[] = {
        [OUTCOME_ANSWER] = MARK_SUCCEEDED, [OUTCOME_FAILED] = MARK_FAILED, [OUTCOME_AGAIN] = MARK_UNSETTLED};
    struct mark mark = outcome->mark;
    mark.state = STATES[outcome->kind];
    mark_encode(&mark, bytes);
}

static void report_stretch(struct settlement *settlement) {
    if (settlement->count == 0) return;
    struct redis_command *command = &settlement->command;
    char marks[SETTLEMENT_MAX_STRETCH * MARK_SIZE];
    for (size_t i = 0; i < settlement->count; i++) encode_mark(settlement->stretch[i], marks + i * MARK_SIZE);
    command_add(command, settlement->ref);
    command_add_integer(command, settlement->first_index);
    command_add_text(command, kind_of(settlement->stretch[0]));
    command_add(command, (struct span){marks, (size_t)settlement->count * MARK_SIZE});
    for (size_t i = 0; i < settlement->count; i++)
        command_add(command, detail_of(settlement->stretch[i], &settlement->scratch));
    settlement->count = 0;
}

void settlement_add(struct settlement *settlement, struct span ref, uint32_t index, const struct outcome *outcome) {
    bool continues = settlement->count > 0 && settlement->count < SETTLEMENT_MAX_STRETCH &&
                     index == settlement->first_index + settlement->count && span_equal(ref, settlement->ref) &&
                     strcmp(kind_of(outcome), kind_of(settlement->stretch[0])) == 0;
    if (!continues) {
        report_stretch(settlement);
        settlement->ref = ref;
        settlement->first_index = index;
    }
    settlement->stretch[settlement->count++] = outcome;
}

void settlement_send(struct shard *shard, struct settlement *settlement, shard_reply_fn *done, void *ctx) {
    report_stretch(settlement);
    buffer_free(&settlement->scratch);
    shard_send(shard, &settlement->command, done, ctx);
}

bool settlement_was_taken(const redisReply *reply) { return span_is(reply_span(reply), "settled"); }
