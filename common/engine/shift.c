#include "common/engine/shift.h"

#include "common/base/log.h"
#include "common/engine/expansion.h"
#include "common/engine/view.h"
#include "common/store/pieces.h"

bool shift_go_on(const struct shift *shift, struct error *err) {
    if (*shift->stopping) return error_set(err, ERROR_SYSTEM, "this daemon is stopping");
    return chore_keep(shift->chore, shift->store, err);
}

static bool merge(const struct shift *shift, struct error *err) {
    struct snapshot *task = &shift->chore->task;
    if (!snapshot_list_answers(task, shift->store, ANSWERS_OF_LAST_STEP, err)) return false;
    struct view *view = view_open(task, (struct row_range){.limit = INT64_MAX}, err);
    enum pull pull = view ? PULL_BUSY : PULL_FAILED;
    while (pull == PULL_ROW || pull == PULL_BUSY) {
        struct span row;
        pull = shift_go_on(shift, err) ? view_next(view, shift->store, &row, err) : PULL_FAILED;
        if (pull == PULL_ROW && !chore_add_row(shift->chore, shift->store, row, err)) pull = PULL_FAILED;
    }
    view_close(view);
    if (pull != PULL_END) return false;
    /* Closing would delete the runs too, but all in one script. */
    if (shift->chore->is_large && !pieces_drop_runs(task, shift->store, err)) return false;
    return chore_finish_merge(shift->chore, shift->store, err);
}

struct setback {
    enum chore_return when;
    const char *code;
    enum log_level level;
};

static struct setback judge(const struct shift *shift, const struct error *cause) {
    if (*shift->stopping || cause->kind == ERROR_CONFLICT)
        return (struct setback){CHORE_RETURN_NOW, "", LOG_LEVEL_INFO};
    if (shift->chore->task.has_lost_data) return (struct setback){CHORE_RETURN_NEVER, "lost", LOG_LEVEL_WARNING};
    if (cause->kind == ERROR_INPUT) return (struct setback){CHORE_RETURN_NEVER, "too_large", LOG_LEVEL_WARNING};
    /* Redis may get room or come back, and another daemon may have the disk space or the zone that this one lacks. */
    return (struct setback){CHORE_RETURN_LATER, "deadline", LOG_LEVEL_WARNING};
}

static void leave(const struct shift *shift, const struct error *cause) {
    struct chore *chore = shift->chore;
    struct log_subject subject = {.task = buffer_text(&chore->task.id)};
    struct setback setback = judge(shift, cause);
    log_about(setback.level, subject, "%s %s: %s", setback.when == CHORE_RETURN_NEVER ? "gave up" : "handed back",
              chore->kind == CHORE_MERGE ? "the merge" : "the next step", cause->message);

    /* If either call fails, the lease runs out by itself. */
    struct error ignored;
    /* The runs take about as much room as the result needs. */
    if (cause->kind == ERROR_FULL) pieces_drop_runs(&chore->task, shift->store, &ignored);
    chore_leave(chore, shift->store, setback.when, setback.code, cause->message, &ignored);
}

void shift_work(const struct shift *shift) {
    struct error err;
    if (!(shift->chore->kind == CHORE_MERGE ? merge : expansion_run)(shift, &err)) leave(shift, &err);
}
