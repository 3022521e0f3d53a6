/* chore.h: holding one chore, and writing what it makes. Sequential code for a blocking store; one thread at a time.
 * A call fails with ERROR_CONFLICT once the chore is no longer this holder's. */
#pragma once

#include "common/store/snapshot.h"

enum chore_kind { CHORE_NONE, CHORE_MERGE, CHORE_EXPAND };

struct chore {
    enum chore_kind kind;
    bool is_large;
    struct snapshot task;

    struct token token; /* Private, as is what follows. */
    int64_t renewed_ms;
    struct result_size result;
    int64_t drafted_rows;
    struct redis_command unsent_rows;
};

/* Leases one, if any is free; `kind` tells. `others_are_due` asks for another call. Always free the chore. */
bool chore_take(struct chore *chore, struct shard *shard, bool may_be_large, bool *others_are_due, struct error *err);
void chore_free(struct chore *chore);
/* Renews the lease if that is due. Call it often. */
bool chore_keep(struct chore *chore, struct store *store, struct error *err);

enum chore_return {
    CHORE_RETURN_NOW,   /* Anyone may take it at once. */
    CHORE_RETURN_LATER, /* After a pause that grows. Past the task's deadline, the task fails instead. */
    CHORE_RETURN_NEVER, /* The task fails. */
};

/* Gives up a chore that is not done. `code` and `reason` become the task's if it fails. */
bool chore_leave(struct chore *chore, struct store *store, enum chore_return when, const char *code, const char *reason,
                 struct error *err);

/* A merge: add the rows in order, then finish. Nobody sees them before that. */
bool chore_add_row(struct chore *chore, struct store *store, struct span row, struct error *err);
bool chore_finish_merge(struct chore *chore, struct store *store, struct error *err);

/* A next step: write its items and its routes, each in order and in pieces, then finish. */
struct step_piece {
    int64_t items_offset;
    struct span items;
    int64_t routes_offset;
    struct span routes;
};

/* One endpoint's new subtasks, which their routes link. */
struct chain {
    struct span endpoint;
    uint32_t first;
    uint32_t count;
};

bool chore_write_step(struct chore *chore, struct store *store, struct step_piece piece, struct error *err);
/* `chains` has one entry for each of the task's names, in order, and then one for each name to add to those. */
bool chore_finish_step(struct chore *chore, struct store *store, const struct chain *chains, size_t count,
                       struct error *err);
