/* decoder.h: takes a response's body to a checked answer, in stages. No I/O. One thread at a time.
 * Each stage says beforehand what it may allocate, so that the owner can get the budget and choose the thread. */
#pragma once

#include "common/model/endpoint.h"
#include "common/rows/rows.h"
#include "worker/http/inflater.h"
#include "worker/http/pager.h"

enum decoder_stage {
    DECODER_INFLATE,
    DECODER_CONVERT,
    DECODER_QUOTE,
    DECODER_CHECK,
    DECODER_JOIN_PAGES,
    /* It stops at one of these. */
    DECODER_ANSWERED,
    DECODER_WANTS_PAGE,
    DECODER_FAILED, /* The failure's message may hold a secret, and its `body` is not set. */
};

/* Set the first part and zero the rest. It serves all of a subtask's requests. */
struct decoder {
    const struct endpoint *endpoint;
    struct rows_origin origin;
    struct failure *failure;

    enum decoder_stage stage;
    struct pager pager;
    struct buffer body; /* As decoded so far. Once DECODER_ANSWERED, it holds `answer`. */
    struct span answer;
    uint32_t row_count;
    struct buffer run;

    const struct head *head;
    struct buffer url;
    struct buffer pages; /* "[" and those accepted so far. */
    struct buffer compressed;
    struct inflater *inflater;
    size_t inflate_limit_bytes;
    const char *charset;
};

/* Takes `body`, and borrows `head` until the stages end. `url` is what was requested. */
void decoder_begin(struct decoder *decoder, const struct head *head, struct buffer body, struct span url);
static inline bool decoder_is_done(const struct decoder *decoder) { return decoder->stage >= DECODER_ANSWERED; }
void decoder_run_stage(struct decoder *decoder);

size_t decoder_held_bytes(const struct decoder *decoder);
/* What the next stage may need beyond that, and how many bytes it works through. */
size_t decoder_extra_bytes(const struct decoder *decoder);
size_t decoder_work_bytes(const struct decoder *decoder);
/* What `max_answer` leaves for the next response. */
size_t decoder_room_bytes(const struct decoder *decoder);

/* Frees the present response, and keeps the pages before it. */
void decoder_drop_response(struct decoder *decoder);
void decoder_free(struct decoder *decoder);

/* As much of an error's body as can be decoded, up to about `max_bytes`. The caller frees it. */
struct buffer decode_error_body(const struct endpoint *endpoint, const struct head *head, struct span body,
                                size_t max_bytes);
