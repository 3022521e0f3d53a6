/* attendance.h: whether anyone is there to move a task along. Needs a blocking store. */
#pragma once

#include "common/store/shard.h"

struct attendance {
    int64_t dispatchers, workers; /* Alive. */
    int64_t submissions;          /* Pushed, and not yet admitted or refused. */
};

bool attendance_read(struct shard *shard, struct attendance *attendance, struct error *err);
