/* schema.h: the tables of a history file. docs/history.md describes them for users' own SQL. */
#pragma once

/* "Mstr", as the file's `application_id`. */
enum { HISTORY_APPLICATION_ID = 0x4d737472 };
/* The file's `user_version`. */
enum { HISTORY_VERSION = 1 };

/* The SQL at [n] takes a file from version n to n + 1. Add steps; never change one that has been released. */
extern const char *const HISTORY_UPGRADES[HISTORY_VERSION];
