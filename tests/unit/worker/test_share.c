#include "tests/unit/test.h"

#include "common/base/alloc.h"
#include "worker/share.h"

TEST(an_endpoint_leaves_room_only_in_a_pool_that_it_shares) {
    static const struct {
        struct share share; /* max, free, held, others, others_idle */
        int room;
    } cases[] = {
        {{1024, 1024, 0, 0, 0}, 1024},
        {{1024, 1, 1023, 0, 0}, 1},
        {{4, 0, 4, 0, 0}, 0},
        {{5, -3, 8, 0, 0}, 0},
        {{1024, 1024, 0, 1, 1}, 819},
        {{1024, 205, 819, 1, 1}, 0},
        {{4, 4, 0, 1, 1}, 3},
        {{4, 1, 3, 1, 1}, 0},
        {{2, 2, 0, 1, 1}, 1},
        {{2, 1, 1, 1, 1}, 0},
        {{2, 1, 0, 1, 0}, 1},
        {{2, 0, 0, 1, 0}, 0},
        {{64, 13, 0, 9, 8}, 5},
        {{1024, 1024, 0, 4999, 4999}, 768},
        {{1024, 200, 0, 4999, 4990}, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) assert_int_equal(share_room(cases[i].share), cases[i].room);
}

TEST(twenty_busy_endpoints_fill_nearly_all_of_a_pool) {
    int free = 1024, held[20] = {0};
    for (int turn = 0; turn < 20 * 1024; turn++) {
        int taken = share_room((struct share){1024, free, held[turn % 20], 19, 0}) > 0;
        held[turn % 20] += taken;
        free -= taken;
    }
    assert_in_range(free, 1, 15);
}

TEST(endpoints_that_hang_one_after_another_each_find_a_slot) {
    int free = 64;
    for (int idle = 15; idle >= 0; idle--) {
        int room = share_room((struct share){64, free, 0, 15, idle});
        assert_true(room > 0);
        free -= room;
    }
}
