#include "cli/task/bar.h"

#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/model/units.h"

enum { WIDEST_BAR = 30, NARROWEST_BAR = 5, SECOND_MS = 1000, ESTIMATE_AFTER_MS = 3000, ESTIMATE_AFTER_SUBTASKS = 10 };

static struct unit_text whole_seconds(int64_t ms) {
    return ms < SECOND_MS ? (struct unit_text){"0s"} : duration_format(ms - ms % SECOND_MS);
}

static void describe(const struct task_status *status, struct buffer *words) {
    int64_t elapsed_ms = status->now_ms - status->started_ms, left = status->total - status->done;
    buffer_printf(words, "%" PRId64 "/%" PRId64, status->done, status->total);
    if (status->failed) buffer_printf(words, ", %" PRId64 " failed", status->failed);
    buffer_printf(words, ", %s", whole_seconds(elapsed_ms).text);
    /* A later round starts with its successes done, which says nothing about its pace. */
    if (left == 0)
        buffer_append_text(words, ", finishing");
    else if (status->round == 1 && elapsed_ms >= ESTIMATE_AFTER_MS && status->done >= ESTIMATE_AFTER_SUBTASKS)
        buffer_printf(words, ", about %s left", whole_seconds(elapsed_ms * left / status->done + SECOND_MS).text);
}

void bar_draw(const struct task_status *status, int width, struct buffer *line) {
    struct buffer words = {0};
    describe(status, &words);
    int64_t room = max_of(width - 1, 0);
    int64_t cells = min_of(room - (int64_t)(words.length + strlen("[] ")), WIDEST_BAR);
    if (cells >= NARROWEST_BAR) {
        int64_t filled = status->total ? cells * status->done / status->total : cells;
        buffer_append_byte(line, '[');
        for (int64_t i = 0; i < cells; i++) buffer_append_byte(line, i < filled ? '#' : '-');
        buffer_append_text(line, "] ");
    }
    buffer_append(line, span_head(buffer_span(&words), (size_t)room));
    buffer_free(&words);
}
