#include "common/store/claims.h"

#include "common/base/token.h"
#include "lua_scripts.h"

int tries_suspicion(struct tries tries) {
    if (tries.workers_lost < 3) return 0;
    return tries.workers_lost == 3 ? 1 : FULL_TOLERANCE;
}

bool ref_is_delivery(struct span ref) { return span_starts_with(ref, SPAN("!")); }

struct span ref_token(struct span ref) {
    return ref_is_delivery(ref) ? span_skip(ref, 1) : span_head(ref, TOKEN_LENGTH);
}

struct span ref_task_id(struct span ref) {
    return ref_is_delivery(ref) ? SPAN("") : span_skip(ref, TOKEN_LENGTH + 1);
}

void claim_append_name(struct buffer *out, struct span ref, uint32_t index) {
    buffer_append(out, ref);
    buffer_append_byte(out, ' ');
    buffer_append_integer(out, index);
}

struct redis_command claim_start(const struct shard *shard, struct holder holder, const char *config_digest,
                                 int tolerance, struct span known_refs) {
    struct redis_command claim = lease_script(shard, &script_claim, holder);
    command_add_text(&claim, config_digest);
    command_add_integer(&claim, tolerance);
    command_add(&claim, known_refs);
    return claim;
}

void claim_add_endpoint(struct redis_command *claim, const char *name, int most, int64_t due_within_ms) {
    command_add_text(claim, name);
    command_add_integer(claim, most);
    command_add_integer(claim, due_within_ms);
}

enum claim_result claim_read(const redisReply *reply, struct claim_reader *reader) {
    struct reply_reader parts = reply_read(reply);
    struct span word = reply_next_span(&parts);
    if (span_is(word, "config_changed")) return CLAIM_CONFIG_CHANGED;
    if (!span_is(word, "claimed")) return CLAIM_LEASE_LOST;
    reader->endpoints = reply_read(reply_next(&parts));
    reader->tasks = reply_read(reply_next(&parts));
    reader->routes = reply_read(reply_next(&parts));
    return CLAIM_DONE;
}

bool claim_next_task(struct claim_reader *reader, struct claimed_task *task) {
    struct reply_reader *fields = &reader->tasks;
    if (!reply_has_more(fields)) return false;
    task->ref = reply_next_span(fields);
    task->plain_count = (uint32_t)reply_next_integer(fields);
    task->round = (int)reply_next_integer(fields);
    task->age_ms = reply_next_integer(fields);
    task->left_ms = reply_next_integer(fields);
    task->traceparent = reply_next_span(fields);
    task->plan = reply_next_span(fields);
    task->query = reply_next_span(fields);
    return true;
}

bool claim_next_endpoint(struct claim_reader *reader) {
    bool has_more = reply_next_integer(&reader->endpoints);
    reader->entries = reply_next_span(&reader->endpoints);
    return has_more;
}

static int next_number(struct span *entry) {
    struct span word = SPAN_NONE;
    int64_t number = 0;
    span_split(entry, ' ', &word);
    span_to_integer(word, &number);
    return (int)number;
}

bool claim_next_subtask(struct claim_reader *reader, struct claimed_subtask *subtask) {
    struct span entry;
    if (!span_split(&reader->entries, '\n', &entry)) return false;
    *subtask = (struct claimed_subtask){0};
    span_split(&entry, ' ', &subtask->ref);
    subtask->index = (uint32_t)next_number(&entry);
    next_number(&entry); /* The count, which is 1. */
    subtask->tries.attempts = next_number(&entry);
    subtask->tries.retries_spent = next_number(&entry);
    subtask->tries.workers_lost = next_number(&entry);
    return true;
}

void claim_read_route(struct claim_reader *reader, struct claimed_subtask *subtask) {
    subtask->step = (int)reply_next_integer(&reader->routes);
    subtask->item = reply_next_span(&reader->routes);
}
