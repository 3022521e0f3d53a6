#include "tests/unit/test.h"
#include "worker/http/budget.h"

#define MIB ((size_t)1 << 20)

struct fixture {
    uv_loop_t loop;
    struct budget *budget;
    struct account accounts[4];
    int grants[4];
};

static void count_grant(void *grants) { ++*(int *)grants; }

static void given_a_budget(struct fixture *fixture, size_t limit_bytes) {
    *fixture = (struct fixture){0};
    uv_loop_init(&fixture->loop);
    fixture->budget = budget_open(&fixture->loop, limit_bytes);
    for (size_t i = 0; i < 4; i++)
        fixture->accounts[i] = (struct account){.on_granted = count_grant, .ctx = &fixture->grants[i]};
}

static bool ask(struct fixture *fixture, size_t who, size_t bytes, enum budget_share share) {
    return budget_ask(fixture->budget, &fixture->accounts[who], bytes, share);
}

static void release(struct fixture *fixture, size_t who) {
    budget_set(fixture->budget, &fixture->accounts[who], 0);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
}

static void finish(struct fixture *fixture) {
    budget_close(fixture->budget);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&fixture->loop), 0);
}

TEST(one_account_may_overdraw_and_the_rest_wait_in_order) {
    struct fixture f;
    given_a_budget(&f, 10 * MIB);
    assert_true(ask(&f, 0, 9 * MIB, BUDGET_WHOLE));
    assert_true(budget_has_room(f.budget));
    assert_true(ask(&f, 1, 9 * MIB, BUDGET_WHOLE));
    assert_false(budget_has_room(f.budget));
    assert_false(ask(&f, 2, 9 * MIB, BUDGET_WHOLE));
    assert_false(ask(&f, 3, 9 * MIB, BUDGET_WHOLE));
    assert_true(ask(&f, 1, 50 * MIB, BUDGET_WHOLE));
    assert_ptr_equal(budget_blocker(f.budget), &f.accounts[1]);

    release(&f, 1);
    assert_int_equal(f.grants[2], 1);
    assert_int_equal(f.grants[3], 0);
    assert_int_equal(f.accounts[2].held_bytes, 9 * MIB);
    finish(&f);
}

TEST(receiving_leaves_room_for_decoding_and_for_small_answers) {
    struct fixture f;
    given_a_budget(&f, 10 * MIB);
    assert_true(ask(&f, 0, 4 * MIB, BUDGET_HALF));
    assert_true(ask(&f, 1, 2 * MIB, BUDGET_HALF));
    assert_false(ask(&f, 2, 1 * MIB, BUDGET_HALF));
    assert_true(ask(&f, 0, 8 * MIB, BUDGET_WHOLE));
    assert_true(ask(&f, 3, BUDGET_SMALL_BYTES, BUDGET_HALF));
    finish(&f);
}

TEST(an_account_closed_while_it_waits_is_never_granted) {
    struct fixture f;
    given_a_budget(&f, MIB);
    assert_true(ask(&f, 0, 2 * MIB, BUDGET_WHOLE));
    assert_false(ask(&f, 1, 2 * MIB, BUDGET_WHOLE));
    release(&f, 1);
    release(&f, 0);
    assert_int_equal(f.grants[1], 0);
    assert_true(budget_has_room(f.budget));
    finish(&f);
}
