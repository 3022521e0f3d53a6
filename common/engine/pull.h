/* pull.h: the outcome of asking a stream for its next row.
 * Each call does a bounded amount of work, so that its caller can renew a lease, stop, or serve someone else. */
#pragma once

enum pull {
    PULL_ROW,  /* The row is valid until the next call. */
    PULL_BUSY, /* No row yet: call again. */
    PULL_END,
    PULL_FAILED, /* The error is filled in. Only close the stream. */
};
