#include "common/history/database.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/bytes.h"
#include "common/history/schema.h"

enum { LOCK_PATIENCE_MS = 1000 };
/* From SQLite's file format. */
enum { HEADER_BYTES = 100, VERSION_OFFSET = 60, APPLICATION_OFFSET = 68 };

bool database_fail(struct database *db, struct error *err) {
    db->has_failed = true;
    int code = sqlite3_errcode(db->handle), cause = sqlite3_system_errno(db->handle);
    bool is_lasting = code == SQLITE_CANTOPEN || code == SQLITE_READONLY || code == SQLITE_NOTADB ||
                      code == SQLITE_CORRUPT || code == SQLITE_ERROR;
    bool has_cause = cause != 0 && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR);
    return error_set(err, is_lasting ? ERROR_INPUT : ERROR_SYSTEM, "%s: %s%s%s", db->path,
                     code == SQLITE_INTERRUPT ? "interrupted, for taking too long" : sqlite3_errmsg(db->handle),
                     has_cause ? ": " : "", has_cause ? strerror(cause) : "");
}

bool database_run(struct database *db, const char *sql, struct error *err) {
    return sqlite3_exec(db->handle, sql, NULL, NULL, NULL) == SQLITE_OK || database_fail(db, err);
}

sqlite3_stmt *database_prepare(struct database *db, const char *sql, struct error *err) {
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL) != SQLITE_OK) database_fail(db, err);
    return statement;
}

bool database_finish(struct database *db, sqlite3_stmt *statement, struct error *err) {
    bool is_done = sqlite3_step(statement) == SQLITE_DONE || database_fail(db, err);
    sqlite3_reset(statement);
    return is_done;
}

/* Whose file it is */

static bool refuse(struct database *db, const char *why, struct error *err) {
    db->has_failed = true;
    return error_set(err, ERROR_INPUT, "%s: %s", db->path, why);
}

static bool accept_version(struct database *db, int64_t version, struct error *err) {
    if (version >= 0 && version <= HISTORY_VERSION) return true;
    db->has_failed = true;
    return error_set(err, ERROR_INPUT,
                     "%s: a newer release of Muster wrote this history (version %" PRId64 "; this one knows up to %d)",
                     db->path, version, HISTORY_VERSION);
}

static bool read_version(struct database *db, int *version, struct error *err) {
    sqlite3_stmt *statement = database_prepare(db, "PRAGMA user_version", err);
    if (!statement) return false;
    bool is_read = sqlite3_step(statement) == SQLITE_ROW || database_fail(db, err);
    *version = sqlite3_column_int(statement, 0);
    sqlite3_finalize(statement);
    return is_read && accept_version(db, *version, err);
}

/* Before any statement, since the first would replay a stranger's journal. It reads through SQLite's descriptor,
 * because closing another would release the locks that this process holds on the file. */
static bool check_header(struct database *db, struct error *err) {
    static const char MAGIC[] = "SQLite format 3";
    char header[HEADER_BYTES] = {0};
    sqlite3_file *file = NULL;
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK ||
        memcmp(header, MAGIC, sizeof MAGIC) != 0 ||
        (int64_t)bytes_get(header + APPLICATION_OFFSET, 4) != HISTORY_APPLICATION_ID)
        return refuse(db, "this is not a Muster history file", err);
    return accept_version(db, (int64_t)bytes_get(header + VERSION_OFFSET, 4), err);
}

/* Opening */

static bool open_file(struct database *db, const char *path, int flags, int *version, struct error *err) {
    *db = (struct database){.path = path};
    struct stat facts = {0};
    if (stat(path, &facts) != 0) {
        if (errno != ENOENT || !(flags & SQLITE_OPEN_CREATE)) return refuse(db, strerror(errno), err);
    } else if (!S_ISREG(facts.st_mode)) {
        return refuse(db, S_ISDIR(facts.st_mode) ? "this is a directory, not a file" : "this is not a plain file", err);
    }

    char *plain_path = text_format("%s%s", path[0] == '/' ? "" : "./", path); /* Not ":memory:", nor a URI. */
    int code = sqlite3_open_v2(plain_path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL);
    free(plain_path);
    if (code != SQLITE_OK) return database_fail(db, err);
    sqlite3_busy_timeout(db->handle, LOCK_PATIENCE_MS);

    /* A newer version may so far be only in the write-ahead log, which closing would copy into the file. */
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if ((facts.st_size > 0 && !check_header(db, err)) || !read_version(db, version, err)) return false;
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return true;
}

/* Not SQLITE_OPEN_READONLY, which would leave the log's two files behind. Without permission it falls back to that. */
bool database_open_to_read(struct database *db, const char *path, struct error *err) {
    int version = 0;
    return open_file(db, path, SQLITE_OPEN_READWRITE, &version, err) &&
           (version > 0 || refuse(db, "this file is empty: no dispatcher has written to it", err)) &&
           database_run(db, "PRAGMA query_only = ON", err);
}

/* The version is read again under the lock, since another dispatcher may be doing the same. */
static bool upgrade(struct database *db, struct error *err) {
    int version = 0;
    if (!database_run(db, "BEGIN IMMEDIATE", err) || !read_version(db, &version, err)) return false;
    for (; version < HISTORY_VERSION; version++)
        if (!database_run(db, HISTORY_UPGRADES[version], err)) return false;
    char *sql = text_format("PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT", HISTORY_APPLICATION_ID,
                            HISTORY_VERSION);
    bool is_done = database_run(db, sql, err);
    free(sql);
    return is_done;
}

/* The write-ahead log comes last, so that a new file's header has its id. A commit need not wait for the disk: one
 * that a power cut undoes takes the position with it, and its events are read again. */
bool database_open_to_write(struct database *db, const char *path, struct error *err) {
    int version = 0;
    return open_file(db, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &version, err) &&
           (!sqlite3_db_readonly(db->handle, "main") || refuse(db, "this user may not write to it", err)) &&
           (version == HISTORY_VERSION || upgrade(db, err)) &&
           database_run(
               db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216", err);
}

bool database_begin(struct database *db, struct error *err) {
    int has_moved = 0, version = 0;
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved) return refuse(db, "the file has been moved or deleted", err);
    return database_run(db, "BEGIN IMMEDIATE", err) && read_version(db, &version, err);
}

void database_close(struct database *db) {
    for (sqlite3_stmt *statement; db->handle && (statement = sqlite3_next_stmt(db->handle, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(db->handle);
    *db = (struct database){0};
}
