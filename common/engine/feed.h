/* feed.h: the rows of some of a snapshot's answers, in order and as written. It holds one large answer at a time, or a
 * few MiB of small ones. Sequential code for a blocking store; one thread at a time. */
#pragma once

#include "common/engine/pull.h"
#include "common/rows/shaper.h"
#include "common/store/snapshot.h"

struct feed;

/* Borrows `snapshot` and `answers`, which are all of `step`. A `shaper`, if given, is told whenever an answer begins.
 */
struct feed *feed_open(struct snapshot *snapshot, int step, const struct answer_ref *answers, size_t count,
                       struct shaper *shaper);
/* Accepts NULL. */
void feed_close(struct feed *feed);

/* An answer that is missing, or is not what its worker recorded, is a failure. None gives more rows than its count. */
enum pull feed_next(struct feed *feed, struct store *store, struct span *row, struct error *err);
/* The answer that the last row came from. */
const struct answer_ref *feed_answer(const struct feed *feed);
