/* tally.h: what workers measure of one endpoint. `{0}` is empty. */
#pragma once

#include "common/base/histogram.h"
#include "common/model/failure.h"

struct tally {
    int64_t claims;                       /* Subtasks taken from the queue, retries included. */
    int64_t successes;                    /* Calls. Each page is one. */
    int64_t failures[FAILURE_CODE_COUNT]; /* Calls. */
    struct histogram latency;             /* Of calls. */
    struct histogram wait;                /* From the start of a round to the first claim of a first step's subtask. */
};

int64_t tally_calls(const struct tally *tally);

/* In Redis a tally is its cells that are not 0, by number. Appends "<cell> <count> " for each. */
void tally_encode(const struct tally *tally, struct buffer *out);
/* Ignores a cell that only a later release knows. */
void tally_add_cell(struct tally *tally, int64_t cell, int64_t count);
