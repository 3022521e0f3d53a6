#include "worker/lineup.h"

#include <utlist.h>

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
    for (int i = 0; i < STARTS_A_TURN && worker->claimed; i++) {
        struct subtask *subtask = worker->claimed;
        lineup_remove(subtask);
        attempts_begin(subtask);
    }
    if (worker->claimed) worker_wake(worker);
}
