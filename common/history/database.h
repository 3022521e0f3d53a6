/* database.h: an open history file, and a few words for running SQL on it. It blocks, and belongs to one thread at a
 * time. A file that is not a history, or is from a newer release, is refused without a byte of it changing. */
#pragma once

#include <sqlite3.h>

#include "common/base/error.h"
#include "common/base/span.h"

/* `{0}` is closed. */
struct database {
    sqlite3 *handle;
    const char *path;
    bool has_failed; /* Tells this file's errors from others. Only closing clears it. */
};

/* Both borrow `path`, and need database_close even after a failure. ERROR_INPUT means that trying again will not help.
 * Opening to write creates the file, or brings it up to this release's version. */
bool database_open_to_read(struct database *db, const char *path, struct error *err);
bool database_open_to_write(struct database *db, const char *path, struct error *err);
/* Rolls back what is not committed, and finalizes every statement. */
void database_close(struct database *db);

/* Starts a transaction that writes, if the file is still in its place and of this version. */
bool database_begin(struct database *db, struct error *err);
/* Runs statements that take no parameters. */
bool database_run(struct database *db, const char *sql, struct error *err);
/* The statement lasts until database_close. NULL on failure. */
sqlite3_stmt *database_prepare(struct database *db, const char *sql, struct error *err);
/* Runs a statement to its end, and resets it. */
bool database_finish(struct database *db, sqlite3_stmt *statement, struct error *err);
/* Fills `err` from the call to SQLite that has just failed, and returns false. */
bool database_fail(struct database *db, struct error *err);

/* Borrows `text` until the statement has run. SPAN_NONE is NULL. */
static inline void bind_text(sqlite3_stmt *statement, int parameter, struct span text) {
    sqlite3_bind_text64(statement, parameter, text.data, text.length, SQLITE_STATIC, SQLITE_UTF8);
}

/* Valid until the statement's next step. */
static inline struct span column_text(sqlite3_stmt *statement, int column) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return (struct span){text, (size_t)sqlite3_column_bytes(statement, column)};
}
