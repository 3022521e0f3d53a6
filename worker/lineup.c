#include "worker/lineup.h"

#include <utlist.h>

#include "common/base/bounds.h"
#include "worker/attempts.h"
#include "worker/session.h"

enum { STARTS_A_TURN = 32 };

void lineup_add(struct worker *worker, struct subtask *claimed) {
    DL_SORT(claimed, subtask_compare);
    for (const struct subtask *subtask = claimed; subtask; subtask = subtask->next) worker->claimed_count++;
    DL_CONCAT(worker->claimed, claimed);
}

void lineup_remove(struct subtask *subtask) {
    DL_DELETE(subtask->session->worker->claimed, subtask);
    subtask->session->worker->claimed_count--;
}

void lineup_start_some(struct worker *worker) {
    uv_loop_t *loop = lifecycle_loop(worker->life);
    struct pace_clocks clocks = {(int64_t)uv_now(loop), (int64_t)(uv_metrics_idle_time(loop) / 1000)};
    int count = pace_start(&worker->pace, (int)min_of(worker->claimed_count, STARTS_A_TURN), clocks);
    for (int i = 0; i < count && worker->claimed; i++) {
        struct subtask *subtask = worker->claimed;
        lineup_remove(subtask);
        subtask->paced_ms = worker->pace.now_ms;
        attempts_begin(subtask);
    }
    if (worker->claimed) timer_set_within(worker->turn, count == STARTS_A_TURN ? 0 : 1);
}
