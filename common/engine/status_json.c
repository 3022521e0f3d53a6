#include "common/engine/status_json.h"

#include "common/json/text.h"

static void put_integer(struct buffer *out, const char *lead, int64_t value, bool is_known) {
    buffer_append_text(out, lead);
    if (is_known)
        buffer_append_integer(out, value);
    else
        buffer_append(out, SPAN("null"));
}

static void put_text(struct buffer *out, const char *lead, struct span text) {
    buffer_append_text(out, lead);
    if (text.length)
        json_quote(out, text);
    else
        buffer_append(out, SPAN("null"));
}

static void write_subtask(const struct subtask_status *subtask, struct buffer *out) {
    bool has_run = subtask->round > 0;
    put_integer(out, "{\"index\":", subtask->index, true);
    put_text(out, ",\"endpoint\":", subtask->endpoint);
    put_text(out, ",\"state\":", span_of(subtask_state_name(subtask->state)));
    put_integer(out, ",\"attempts\":", subtask->attempts, true);
    put_integer(out, ",\"duration_ms\":", subtask->duration_ms, has_run);
    buffer_append(out, SPAN(",\"error\":"));
    buffer_append(out, subtask->error.length ? subtask->error : SPAN("null"));
    put_integer(out, ",\"step\":", subtask->step, true);
    put_integer(out, ",\"round\":", subtask->round, has_run);
    put_integer(out, ",\"start_ms\":", subtask->started_ms, has_run);
    put_integer(out, ",\"rows\":", subtask->row_count, subtask->state == SUBTASK_SUCCEEDED);
    buffer_append_byte(out, '}');
}

void status_write_json(struct span id, const struct task_status *status, struct buffer *out) {
    put_text(out, "{\"id\":", id);
    put_text(out, ",\"state\":", span_of(task_state_name(status->state)));
    put_integer(out, ",\"round\":", status->round, true);
    put_integer(out, ",\"total\":", status->total, true);
    put_integer(out, ",\"done\":", status->done, true);
    put_integer(out, ",\"ok\":", status->ok, true);
    put_integer(out, ",\"failed\":", status->failed, true);
    put_text(out, ",\"code\":", status->code);
    put_text(out, ",\"reason\":", status->reason);
    put_text(out, ",\"type\":", status->type);
    put_integer(out, ",\"started\":", status->started_ms, true);
    put_integer(out, ",\"duration_ms\":", (status->ended_ms ? status->ended_ms : status->now_ms) - status->started_ms,
                true);
    buffer_append(out, SPAN(",\"subtasks\":["));
    for (size_t i = 0; i < status->subtask_count; i++) {
        if (i) buffer_append_byte(out, ',');
        write_subtask(&status->subtasks[i], out);
    }
    put_integer(out, "],\"next_offset\":", status->next_offset, status->next_offset < status->total);
    buffer_append_byte(out, '}');
}
