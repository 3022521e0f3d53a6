/* watchdog.h: a thread that interrupts SQLite when a write takes too long. Any thread. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

struct watchdog;

/* A `patience_ms` of 0 has no end. */
struct watchdog *watchdog_open(int64_t patience_ms);
void watchdog_close(struct watchdog *dog);

/* Starts the clock, or starts it again after progress. Borrows `handle` until watchdog_rest. */
void watchdog_watch(struct watchdog *dog, sqlite3 *handle);
void watchdog_rest(struct watchdog *dog);
/* From now on, every write has taken too long. */
void watchdog_lose_patience(struct watchdog *dog);
bool watchdog_has_lost_patience(struct watchdog *dog);
