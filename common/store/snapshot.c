#include "common/store/snapshot.h"

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/utf8.h"
#include "common/store/marks.h"
#include "common/store/routes.h"
#include "common/store/status.h"
#include "lua_scripts.h"

enum { SUBTASKS_AT_ONCE = 32768 };

bool snapshot_decode(struct snapshot *snapshot, int shard, struct span id, struct reply_reader *reply) {
    buffer_append(&snapshot->id, id);
    snapshot->shard = shard;
    snapshot->state = task_state_name(task_state_parse(reply_next_span(reply)));
    utf8_copy_clean(snapshot->token.text, sizeof snapshot->token.text, reply_next_span(reply));
    snapshot->is_merged = reply_next_integer(reply);
    if (snapshot->is_merged) {
        snapshot->result.rows = reply_next_integer(reply);
        snapshot->result.bytes = reply_next_integer(reply);
        snapshot->result.largest_row_bytes = reply_next_integer(reply);
        return reply_next_integer(reply);
    }
    snapshot->total = (uint32_t)reply_next_integer(reply);
    snapshot->plain = (uint32_t)reply_next_integer(reply);
    snapshot->step = (int)reply_next_integer(reply);
    snapshot->expanded_round = (int)reply_next_integer(reply);
    buffer_append(&snapshot->plan_text, reply_next_span(reply));
    buffer_append(&snapshot->names_text, reply_next_span(reply));
    buffer_append(&snapshot->marks, reply_next_span(reply));
    buffer_append(&snapshot->routes, reply_next_span(reply));
    return true;
}

bool snapshot_note_loss(struct snapshot *snapshot, const char *suffix, struct error *err) {
    snapshot->has_lost_data = true;
    return error_set(err, ERROR_SYSTEM, "\"%s%s\" has been evicted from Redis, deleted or overwritten",
                     buffer_text(&snapshot->id), suffix);
}

static redisReply *call_with_id(struct shard *shard, const struct script *script, struct span id, struct error *err) {
    struct redis_command command = shard_script(shard, script);
    command_add(&command, id);
    return shard_call(shard, &command, err);
}

bool snapshot_take(struct snapshot *snapshot, struct store *store, struct span id, struct error *err) {
    *snapshot = (struct snapshot){0};
    struct shard *shard = store_shard_of_task(store, id, err);
    redisReply *reply = shard ? call_with_id(shard, &script_describe, id, err) : NULL;
    if (!reply) return false;
    struct reply_reader reader = reply_read(reply);
    bool taken = reply->type == REDIS_REPLY_NIL
                     ? error_set(err, ERROR_NOT_FOUND, "there is no task \"%.*s\"", SPAN_ARGS(id))
                     : snapshot_decode(snapshot, shard_index(shard), id, &reader) ||
                           snapshot_note_loss(snapshot, ":result", err);
    freeReplyObject(reply);
    return taken;
}

bool snapshot_confirm(const struct snapshot *snapshot, struct store *store, struct error *err) {
    struct span id = buffer_span(&snapshot->id);
    redisReply *reply = call_with_id(store_shard(store, snapshot->shard), &script_round_token, id, err);
    if (!reply) return false;
    struct span token = reply_span(reply);
    bool is_same = (token.data && span_is(token, snapshot->token.text)) ||
                   error_set(err, ERROR_CONFLICT, "the task \"%.*s\" %s while its result was being read", SPAN_ARGS(id),
                             token.data ? "was retried" : "expired");
    freeReplyObject(reply);
    return is_same;
}

void snapshot_free(struct snapshot *snapshot) {
    plan_release(snapshot->plan);
    free(snapshot->names);
    free(snapshot->answers);
    struct buffer *buffers[] = {&snapshot->id, &snapshot->plan_text, &snapshot->names_text, &snapshot->marks,
                                &snapshot->routes};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_free(buffers[i]);
    *snapshot = (struct snapshot){0};
}

static void split_names(struct snapshot *snapshot) {
    struct span name, rest = buffer_span(&snapshot->names_text);
    while (span_split(&rest, '\n', &name)) snapshot->name_count++;
    snapshot->names = NEW_ARRAY(struct span, snapshot->name_count + 1);
    rest = buffer_span(&snapshot->names_text);
    for (uint32_t i = 0; i < snapshot->name_count; i++) span_split(&rest, '\n', &snapshot->names[i]);
}

/* Replaces `table` with the marks or the routes, which are of one size, of the subtasks from `first` on. */
static bool fetch_table(struct snapshot *snapshot, struct shard *shard, const char *name, uint32_t first,
                        struct buffer *table, struct error *err) {
    _Static_assert((int)MARK_SIZE == (int)ROUTE_SIZE, "one range serves both");
    struct redis_command command = COMMAND("GETRANGE");
    shard_add_private_key(shard, &command, name, buffer_span(&snapshot->id));
    command_add_integer(&command, (int64_t)first * MARK_SIZE);
    command_add_integer(&command, ((int64_t)first + SUBTASKS_AT_ONCE) * MARK_SIZE - 1);
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;
    buffer_truncate(table, 0);
    buffer_append(table, reply_span(reply));
    freeReplyObject(reply);
    return true;
}

static bool has_routes(const struct snapshot *snapshot) { return snapshot->plain < snapshot->total; }

static bool fetch_tables(struct snapshot *snapshot, struct shard *shard, uint32_t first, struct error *err) {
    return fetch_table(snapshot, shard, "marks:", first, &snapshot->marks, err) &&
           (!has_routes(snapshot) || fetch_table(snapshot, shard, "routes:", first, &snapshot->routes, err));
}

static void add_answer(struct snapshot *snapshot, struct answer_ref answer) {
    size_t count = snapshot->answer_count++;
    bool is_full = (count & (count - 1)) == 0; /* The array's size is a power of two. */
    if (is_full) snapshot->answers = alloc_resize(snapshot->answers, count ? 2 * count : 1, sizeof answer);
    snapshot->answers[count] = answer;
    snapshot->row_count += answer.row_count;
}

/* `place` counts subtasks within the tables at hand. False if the subtask is missing from them. */
static bool consider(struct snapshot *snapshot, enum answer_choice choice, uint32_t index, size_t place) {
    bool is_plain = index < snapshot->plain;
    if (!is_plain && snapshot->routes.length < (place + 1) * ROUTE_SIZE) return false;
    struct route route =
        is_plain ? (struct route){.endpoint = index} : route_decode(snapshot->routes.data + place * ROUTE_SIZE);
    snapshot->items_length = (uint32_t)max_of(snapshot->items_length, (int64_t)route.item_offset + route.item_length);

    struct mark mark = mark_decode(snapshot->marks.data + place * MARK_SIZE);
    bool is_chosen = choice == ANSWERS_OF_LAST_STEP
                         ? route.step == snapshot->plan->step_count - 1
                         : route.step == snapshot->step && mark.round > snapshot->expanded_round;
    if (!is_chosen || !mark_succeeded(&mark)) return true;
    snapshot->success_count++;
    if (mark.row_count > 0)
        add_answer(snapshot,
                   (struct answer_ref){index, mark.row_count, route.endpoint, mark.state == MARK_SUCCEEDED_WITH_RUN});
    return route.endpoint < snapshot->name_count;
}

static bool note_lost_record(struct snapshot *snapshot, struct error *err) {
    snapshot->has_lost_data = true;
    return error_set(err, ERROR_SYSTEM, "Redis has evicted or lost the record of the subtasks of \"%s\"",
                     buffer_text(&snapshot->id));
}

bool snapshot_list_answers(struct snapshot *snapshot, struct store *store, enum answer_choice choice,
                           struct error *err) {
    snapshot->plan = plan_parse(buffer_span(&snapshot->plan_text), err);
    if (!snapshot->plan) {
        err->kind = ERROR_INCOMPATIBLE;
        return error_wrap(err, "the plan of the task \"%s\"", buffer_text(&snapshot->id));
    }
    split_names(snapshot);
    size_t place = 0;
    for (uint32_t index = 0; index < snapshot->total; index++, place++) {
        if ((place + 1) * MARK_SIZE > snapshot->marks.length) {
            place = 0;
            if (!fetch_tables(snapshot, store_shard(store, snapshot->shard), index, err)) return false;
        }
        if (snapshot->marks.length < MARK_SIZE || !consider(snapshot, choice, index, place))
            return note_lost_record(snapshot, err);
    }
    buffer_free(&snapshot->marks);
    buffer_free(&snapshot->routes);
    return true;
}
