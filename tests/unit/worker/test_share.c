#include "tests/unit/test.h"

#include "common/base/alloc.h"
#include "worker/share.h"

TEST(an_endpoint_leaves_room_only_in_a_pool_that_it_shares) {
    static const struct {
        int free, held;
        bool is_shared;
        int room;
    } cases[] = {
        {1024, 0, false, 1024}, {1, 1023, false, 1}, {0, 4, false, 0}, {-3, 8, false, 0},
        {1024, 0, true, 819},   {205, 819, true, 0}, {4, 0, true, 3},  {1, 3, true, 0},
        {2, 0, true, 1},        {1, 1, true, 0},     {1, 0, true, 1},  {0, 0, true, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(share_room(cases[i].free, cases[i].held, cases[i].is_shared), cases[i].room);
}

TEST(twenty_busy_endpoints_fill_nearly_all_of_a_pool) {
    int free = 1024, held[20] = {0};
    for (int turn = 0; turn < 20 * 1024; turn++) {
        int taken = share_room(free, held[turn % 20], true) > 0;
        held[turn % 20] += taken;
        free -= taken;
    }
    assert_in_range(free, 1, 15);
}
