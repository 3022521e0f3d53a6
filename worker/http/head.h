/* head.h: the few things that Muster needs from a response's status line and headers. No I/O. */
#pragma once

#include "common/base/buffer.h"

enum { RETRY_AFTER_MAX_MS = 24 * 60 * 60 * 1000 };

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_DEFLATE, COMPRESSION_UNKNOWN };

/* `{0}` is empty. A text is empty if its header was absent. */
struct head {
    int status;
    bool is_multiplexed;    /* HTTP/2 or later. */
    int64_t content_length; /* 0 if absent. */
    enum compression compression;
    char content_encoding[32];
    char charset[48]; /* Only ever a plain name, without the suffixes that iconv gives a meaning. */
    char retry_after[48];
    char date[48];
    char location[160];  /* Without its query string. */
    struct buffer links; /* Every Link header, joined by commas. */
};

/* Takes one line as received. A status line starts afresh, since 1xx responses come before the real one. */
void head_read_line(struct head *head, struct span line);
/* Leaves it empty. */
void head_clear(struct head *head);

bool head_is_success(const struct head *head);
/* The wait that Retry-After asks for, up to RETRY_AFTER_MAX_MS. 0 if it is absent, malformed or past.
 * A date is read against the response's own Date where there is one, since clocks differ. */
int64_t head_retry_after_ms(const struct head *head, int64_t wall_ms);
