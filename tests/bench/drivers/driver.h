/* driver.h: what the C drivers share. driver.c has main() and speaks the protocol of frame/contest.py; each driver
 * supplies the three contender_ functions. One thread; any failure ends the process. */
#pragma once

#include <stddef.h>

struct line {
    char *text;
    size_t length;
};

/* `answers[n]` is what endpoint n gives. Borrowed for the life of the process. */
void contender_open(const struct line *answers, long endpoint_count);
/* Submits the tasks at once, and returns when all have finished. */
void contender_run(long tasks);
/* How many answers were right, leaving out those of the first `warmup_tasks`. */
long contender_count_right(long warmup_tasks);

_Noreturn void die(const char *why);
/* Returns `pointer`, unless it is NULL. */
void *need(void *pointer, const char *why);
const char *setting(const char *name);
long setting_number(const char *name);
/* The lines of the file that a setting names. Never freed. */
struct line *setting_lines(const char *name, long *count);
