#include "worker/http/budget.h"

#include <utlist.h>

#include "common/base/alloc.h"
#include "common/base/timer.h"

/* Each waiter keeps an endpoint waiting too, so a long line is a reason to claim nothing more. */
enum { LONG_LINE = 64 };

struct budget {
    size_t limit_bytes;
    size_t used_bytes;
    struct account *overdrawn;
    struct account *waiting; /* Oldest first. */
    size_t waiting_count;
    struct timer *wake;
};

static bool try_grant(struct budget *budget, struct account *account, size_t total_bytes, enum budget_share share) {
    size_t used_bytes = budget->used_bytes - account->held_bytes + total_bytes;
    size_t limit_bytes = share == BUDGET_HALF ? budget->limit_bytes / 2 : budget->limit_bytes;
    if (total_bytes > BUDGET_SMALL_BYTES && used_bytes > limit_bytes && budget->overdrawn != account) {
        bool is_next = !budget->waiting || budget->waiting == account;
        if (budget->overdrawn || !is_next) return false;
        budget->overdrawn = account;
    }
    budget->used_bytes = used_bytes;
    account->held_bytes = total_bytes;
    return true;
}

static void leave_line(struct budget *budget, struct account *account) {
    if (!account->wanted_bytes) return;
    DL_DELETE(budget->waiting, account);
    budget->waiting_count--;
    account->wanted_bytes = 0;
}

/* One grant a turn, because `on_granted` may change the line, or close the budget. */
static void on_wake(void *ctx) {
    struct budget *budget = ctx;
    struct account *account = budget->waiting;
    while (account && !try_grant(budget, account, account->wanted_bytes, account->share)) account = account->next;
    if (!account) return;
    leave_line(budget, account);
    timer_set(budget->wake, 0);
    account->on_granted(account->ctx);
}

struct budget *budget_open(uv_loop_t *loop, size_t limit_bytes) {
    struct budget *budget = NEW(struct budget);
    budget->limit_bytes = limit_bytes;
    budget->wake = timer_open(loop, on_wake, budget);
    return budget;
}

void budget_close(struct budget *budget) {
    timer_close(budget->wake);
    free(budget);
}

bool budget_ask(struct budget *budget, struct account *account, size_t total_bytes, enum budget_share share) {
    if (total_bytes <= account->held_bytes || try_grant(budget, account, total_bytes, share)) return true;
    if (!account->wanted_bytes) {
        DL_APPEND(budget->waiting, account);
        budget->waiting_count++;
    }
    account->wanted_bytes = total_bytes;
    account->share = share;
    return false;
}

void budget_set(struct budget *budget, struct account *account, size_t total_bytes) {
    leave_line(budget, account);
    budget->used_bytes = budget->used_bytes - account->held_bytes + total_bytes;
    account->held_bytes = total_bytes;
    bool is_repaid = budget->overdrawn == account && total_bytes == 0;
    if (is_repaid || budget->used_bytes <= budget->limit_bytes / 2) budget->overdrawn = NULL;
    if (budget->waiting) timer_set_within(budget->wake, 0);
}

bool budget_has_room(const struct budget *budget) {
    return budget->used_bytes < budget->limit_bytes && budget->waiting_count < LONG_LINE;
}

const struct account *budget_blocker(const struct budget *budget) { return budget->waiting ? budget->overdrawn : NULL; }
