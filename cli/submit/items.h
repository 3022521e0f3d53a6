/* items.h: turns a file of items, as people save it, into a task's `items`. No I/O. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum items_format { ITEMS_UNKNOWN, ITEMS_JSON, ITEMS_NDJSON, ITEMS_LINES };

struct items_guess {
    enum items_format format;
    bool may_be_numbers; /* They are taken as lines of text, though every one is also a JSON number. */
};

/* Fails if `text` holds nothing, or could be meant in several ways. */
bool items_guess_format(struct span text, struct items_guess *guess, struct error *err);
/* Appends a JSON array. JSON is carried as written; a plain line becomes a string, less the space around it. */
bool items_convert(struct span text, enum items_format format, struct buffer *array, struct error *err);
