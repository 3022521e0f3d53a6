/* result.h: reads a task's rows, for `muster result` and the HTTP API alike. They are the last step's: merged if the
 * task has `merge`, else concatenated in subtask order.
 *
 * Sequential code for a blocking store. The caller pulls one batch at a time, and so sets the pace. A reader keeps no
 * connection: successive calls may bring different stores, on different threads, one call at a time. */
#pragma once

#include "common/rows/output.h"
#include "common/store/store.h"

#define RESULT_NO_LIMIT INT64_MAX

struct result_request {
    enum output_format format;
    int terminal_width; /* For OUTPUT_TABLE. */
    int64_t offset;     /* Neither is negative. */
    int64_t limit;
};

/* As of result_open. Answers that arrive later are not read. */
struct result_summary {
    const char *state; /* "ongoing", "end" or "error"; a literal, so it outlives the reader. */
    bool is_partial;   /* More rows may yet arrive. */
    /* Of the whole result, whatever the offset and limit. Until a merge with `unique` of over 100,000 rows is written,
     * it still counts the duplicates. */
    int64_t row_count;
};

struct result_reader;

/* NULL on failure: ERROR_NOT_FOUND if `id` is not a task. */
struct result_reader *result_open(struct store *store, struct span id, struct result_request request,
                                  struct result_summary *summary, struct error *err);
/* Appends the next batch, of about 256 KiB, to `out`, and sets `finished` with the last. A batch may be empty while a
 * CSV or a table surveys its fields. Fails with ERROR_CONFLICT if the task was retried or has expired since
 * result_open, and with ERROR_SYSTEM if Redis has lost an answer. After the last batch or a failure, only close the
 * reader. */
bool result_read(struct result_reader *reader, struct store *store, struct buffer *out, bool *finished,
                 struct error *err);
/* At any point, on any thread; it does not talk to Redis. Accepts NULL. */
void result_close(struct result_reader *reader);
