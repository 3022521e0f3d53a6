/* shaper.h: gives each row its final text (on one line, with `source` and `times` applied) and its sort key.
 * One thread at a time. What it returns is valid until the next call, and as long as the row that it was given. */
#pragma once

#include "common/model/merge_spec.h"
#include "common/rows/record.h"

struct shaper;

/* Borrows `merge`. NULL if this machine lacks the time zone. */
struct shaper *shaper_open(const struct merge_spec *merge, struct error *err);
/* Accepts NULL. */
void shaper_close(struct shaper *shaper);

/* Says whose rows follow. */
void shaper_start_answer(struct shaper *shaper, struct span endpoint, uint32_t subtask);
struct span shaper_make_row(struct shaper *shaper, struct span row);
/* Give it all of an answer's rows, in order: their positions break ties. */
struct record shaper_make_record(struct shaper *shaper, struct span row);
