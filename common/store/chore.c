#include "common/store/chore.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "lua_scripts.h"

enum {
    RENEW_EVERY_MS = 500,
    ROWS_AT_ONCE = 2000,
    BYTES_AT_ONCE = 512 << 10,
    MAX_BYTES_THROUGH_LUA = 64 << 10,
};

bool chore_take(struct chore *chore, struct shard *shard, bool may_be_large, bool *others_are_due, struct error *err) {
    *chore = (struct chore){.token = token_random(), .renewed_ms = clock_monotonic_ms()};
    struct redis_command command = shard_script(shard, &script_chore_take);
    command_add_text(&command, chore->token.text);
    command_add_integer(&command, may_be_large);
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;

    struct reply_reader reader = reply_read(reply);
    *others_are_due = reply_next_integer(&reader);
    if (reply_has_more(&reader)) {
        struct span id = reply_next_span(&reader);
        chore->kind = span_is(reply_next_span(&reader), "merging") ? CHORE_MERGE : CHORE_EXPAND;
        chore->is_large = reply_next_integer(&reader);
        snapshot_decode(&chore->task, shard_index(shard), id, &reader);
    }
    freeReplyObject(reply);
    return true;
}

void chore_free(struct chore *chore) {
    snapshot_free(&chore->task);
    command_free(&chore->unsent_rows);
}

static struct shard *shard_of(const struct chore *chore, struct store *store) {
    return store_shard(store, chore->task.shard);
}

static struct redis_command as_holder(const struct chore *chore, struct store *store, const struct script *script) {
    struct redis_command command = shard_script(shard_of(chore, store), script);
    command_add(&command, buffer_span(&chore->task.id));
    command_add_text(&command, chore->token.text);
    return command;
}

static bool draft_is_gone(struct error *err) {
    return error_set(err, ERROR_SYSTEM, "Redis evicted what had been written so far");
}

static bool call_as_holder(const struct chore *chore, struct store *store, struct redis_command *command,
                           struct error *err) {
    redisReply *reply = shard_call(shard_of(chore, store), command, err);
    if (!reply) return false;
    bool is_held = span_is(reply_span(reply), "held");
    bool is_lost = span_is(reply_span(reply), "lost");
    freeReplyObject(reply);
    if (is_lost) return error_set(err, ERROR_CONFLICT, "another daemon has taken over, or the task has closed");
    return is_held || draft_is_gone(err);
}

static bool renew(struct chore *chore, struct store *store, bool starts_draft, struct error *err) {
    chore->renewed_ms = clock_monotonic_ms();
    struct redis_command command = as_holder(chore, store, &script_chore_renew);
    command_add_integer(&command, starts_draft);
    return call_as_holder(chore, store, &command, err);
}

bool chore_keep(struct chore *chore, struct store *store, struct error *err) {
    return clock_monotonic_ms() - chore->renewed_ms < RENEW_EVERY_MS || renew(chore, store, false, err);
}

bool chore_leave(struct chore *chore, struct store *store, enum chore_return when, const char *code, const char *reason,
                 struct error *err) {
    static const char *const WORDS[] = {
        [CHORE_RETURN_NOW] = "now", [CHORE_RETURN_LATER] = "later", [CHORE_RETURN_NEVER] = "never"};
    struct redis_command command = as_holder(chore, store, &script_chore_leave);
    command_add_text(&command, WORDS[when]);
    command_add_text(&command, code);
    command_add_text(&command, reason);
    return call_as_holder(chore, store, &command, err);
}

static void move_unsent_rows(struct chore *chore, struct redis_command *command) {
    buffer_append(&command->arguments, buffer_span(&chore->unsent_rows.arguments));
    command->count += chore->unsent_rows.count;
    buffer_truncate(&chore->unsent_rows.arguments, 0);
    chore->unsent_rows.count = 0;
}

static bool send_rows_to_draft(struct chore *chore, struct store *store, struct error *err) {
    if (chore->drafted_rows == 0 && !renew(chore, store, true, err)) return false;
    struct redis_command command = COMMAND("RPUSHX");
    shard_add_private_key(shard_of(chore, store), &command, "stage:", span_of(chore->token.text));
    move_unsent_rows(chore, &command);
    redisReply *reply = shard_call(shard_of(chore, store), &command, err);
    if (!reply) return false;
    chore->drafted_rows = chore->result.rows;
    bool is_whole = reply_integer(reply) == chore->drafted_rows + 1; /* It starts with a placeholder. */
    freeReplyObject(reply);
    /* Whoever takes over deletes the draft, and renewing tells if that is what happened. */
    return is_whole || (renew(chore, store, false, err) && draft_is_gone(err));
}

bool chore_add_row(struct chore *chore, struct store *store, struct span row, struct error *err) {
    struct redis_command *unsent = &chore->unsent_rows;
    command_add(unsent, row);
    chore->result.rows++;
    chore->result.bytes += (int64_t)row.length;
    chore->result.largest_row_bytes = max_of(chore->result.largest_row_bytes, (int64_t)row.length);
    bool has_room = unsent->count < ROWS_AT_ONCE && unsent->arguments.length < BYTES_AT_ONCE;
    return has_room || send_rows_to_draft(chore, store, err);
}

bool chore_finish_merge(struct chore *chore, struct store *store, struct error *err) {
    bool needs_draft = chore->drafted_rows > 0 || chore->result.bytes > MAX_BYTES_THROUGH_LUA;
    if (needs_draft && chore->unsent_rows.count > 0 && !send_rows_to_draft(chore, store, err)) return false;
    struct redis_command command = as_holder(chore, store, &script_chore_merged);
    command_add_integer(&command, chore->result.rows);
    command_add_integer(&command, chore->result.bytes);
    command_add_integer(&command, chore->result.largest_row_bytes);
    move_unsent_rows(chore, &command);
    return call_as_holder(chore, store, &command, err);
}

bool chore_write_step(struct chore *chore, struct store *store, struct step_piece piece, struct error *err) {
    struct redis_command command = as_holder(chore, store, &script_chore_write_step);
    command_add_integer(&command, piece.items_offset);
    command_add(&command, piece.items);
    command_add_integer(&command, piece.routes_offset);
    command_add(&command, piece.routes);
    return call_as_holder(chore, store, &command, err);
}

bool chore_finish_step(struct chore *chore, struct store *store, const struct chain *chains, size_t count,
                       struct error *err) {
    struct redis_command command = as_holder(chore, store, &script_chore_expanded);
    command_add_integer(&command, chore->task.success_count);
    struct buffer names = {0};
    bool has_new_names = count > chore->task.name_count;
    for (size_t i = 0; has_new_names && i < count; i++) buffer_printf(&names, "%.*s\n", SPAN_ARGS(chains[i].endpoint));
    command_add(&command, buffer_span(&names));
    buffer_free(&names);

    for (const struct chain *chain = chains; chain < chains + count; chain++) {
        if (chain->count == 0) continue;
        command_add(&command, chain->endpoint);
        command_add_integer(&command, chain->first);
        command_add_integer(&command, chain->count);
    }
    return call_as_holder(chore, store, &command, err);
}
