#include "cli/task/bar.h"
#include "tests/unit/test.h"

static const struct task_status HALFWAY = {.round = 1, .total = 40, .done = 20, .failed = 2, .now_ms = 10500};

TEST(the_bar_shows_the_share_done_the_failures_and_the_time_left) {
    struct buffer line = {0};
    bar_draw(&HALFWAY, 50, &line);
    assert_string_equal(buffer_text(&line), "[#####-----] 20/40, 2 failed, 10s, about 11s left");
    buffer_free(&line);
}

TEST(the_bar_never_wraps) {
    for (int width = 1; width < 120; width++) {
        struct buffer line = {0};
        bar_draw(&HALFWAY, width, &line);
        assert_in_range(line.length, 0, width - 1);
        buffer_free(&line);
    }
}
