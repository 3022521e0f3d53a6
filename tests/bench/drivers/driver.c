#include "tests/bench/drivers/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

enum { MAX_LINES = 1024 };

_Noreturn void die(const char *why) {
    fprintf(stderr, "driver: %s\n", why);
    exit(1);
}

void *need(void *pointer, const char *why) {
    if (!pointer) die(why);
    return pointer;
}

const char *setting(const char *name) { return need(getenv(name), name); }

long setting_number(const char *name) { return strtol(setting(name), NULL, 10); }

struct line *setting_lines(const char *name, long *count) {
    FILE *file = need(fopen(setting(name), "r"), name);
    struct line *lines = need(calloc(MAX_LINES, sizeof *lines), "out of memory");
    for (*count = 0; *count < MAX_LINES; ++*count) {
        size_t capacity = 0;
        ssize_t length = getline(&lines[*count].text, &capacity, file);
        if (length <= 0) break;
        lines[*count].length = (size_t)length - 1;
    }
    fclose(file);
    return lines;
}

static void end_line_and_wait(const char *end) {
    puts(end);
    fflush(stdout);
    if (getchar() == EOF) exit(0);
}

int main(void) {
    long endpoint_count = 0, warmup_tasks = setting_number("WARMUP"), tasks = setting_number("TASKS");
    const struct line *answers = setting_lines("ANSWERS", &endpoint_count);
    contender_open(answers, endpoint_count);
    contender_run(warmup_tasks);
    end_line_and_wait("ready");

    for (long round = 0, rounds = setting_number("ROUNDS"); round < rounds; round++) {
        uint64_t began_ns = uv_hrtime();
        contender_run(tasks);
        printf("%c%.6f", round ? ',' : '[', (double)(uv_hrtime() - began_ns) / 1e9);
    }
    end_line_and_wait("]");

    printf("%ld\n", contender_count_right(warmup_tasks));
    return 0;
}
