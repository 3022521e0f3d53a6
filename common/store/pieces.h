/* pieces.h: reads a snapshot's answers, runs and merged rows, a bounded piece at a time, so that no command holds
 * Redis for long. Sequential code for a blocking store. */
#pragma once

#include "common/store/snapshot.h"

enum piece_source { FROM_ANSWER, FROM_RUN };

/* One stored string, read from start to end. Set the first two fields, and zero the rest. */
struct piecewise {
    enum piece_source source;
    uint32_t index; /* The subtask's. */

    struct buffer bytes; /* Each piece is appended. The caller frees it, and may remove what it has used. */
    int64_t offset;      /* How much has been read. */
    bool has_ended;
    bool is_gone; /* Redis no longer has it. */
};

/* Reads the next `length` bytes of each of `count` strings, in one round trip. */
bool pieces_read(const struct snapshot *snapshot, struct store *store, struct piecewise *strings, size_t count,
                 size_t length, struct error *err);

/* Replaces `lines` with `count` rows of `<id>:result`, each followed by a line feed. They must exist. */
bool pieces_read_result(struct snapshot *snapshot, struct store *store, int64_t first, int64_t count,
                        struct buffer *lines, struct error *err);

/* Frees the memory that the snapshot's runs take. Readers then sort the answers themselves. */
bool pieces_drop_runs(const struct snapshot *snapshot, struct store *store, struct error *err);
