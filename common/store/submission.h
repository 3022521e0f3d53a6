/* submission.h: one submitted text, checked and laid out for admission, and then Redis's verdict on it. Any thread. */
#pragma once

#include "common/model/task.h"
#include "common/store/stage.h"

enum { ANY_SHARD = -1 };

enum verdict_kind { VERDICT_ACCEPTED, VERDICT_DUPLICATE, VERDICT_REFUSED };

struct verdict {
    enum verdict_kind kind;
    struct refusal refusal; /* VERDICT_REFUSED. */
};

/* Borrows the text and the config. */
struct submission {
    struct span text;
    int shard;
    bool may_move; /* Neither a list nor an id of the submitter's ties it to that shard. */
    struct token digest;
    struct verdict verdict; /* Until admission, only what the check found. */
    struct task task;       /* Zeroed if the check refused it. */
    struct buffer routes, items;
    struct staged staged_routes, staged_items;
};

/* `length` is the whole text's, of which an oversized one brings only the start. A text from a shard's list names
 * that shard. One that came by no list gives ANY_SHARD: its id picks the shard, and is made here if it has none. */
void submission_check(struct submission *submission, struct span text, size_t length, const struct config *config,
                      const struct store_address *address, int shard);
/* Only if it `may_move`, and before any of it has gone to Redis. An id that was made is made anew. */
void submission_move(struct submission *submission, const struct store_address *address, int shard);
void submission_free(struct submission *submission);
