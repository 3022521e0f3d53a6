#include "common/engine/feed.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/rows/extract.h"
#include "common/store/pieces.h"

enum { HEADS_AT_ONCE = 128, HEAD_BYTES = 32 << 10, PIECE_BYTES = 1 << 20 };

struct feed {
    struct snapshot *snapshot;
    const struct step *step;
    struct shaper *shaper;
    const struct answer_ref *answers;
    size_t count;

    size_t current; /* The answer being read or walked. */
    size_t fetched; /* The heads of the answers before this one have been read. */
    struct piecewise texts[HEADS_AT_ONCE];
    bool is_walking;
    struct row_walk walk;
};

struct feed *feed_open(struct snapshot *snapshot, int step, const struct answer_ref *answers, size_t count,
                       struct shaper *shaper) {
    struct feed *feed = NEW(struct feed);
    feed->snapshot = snapshot;
    feed->step = &snapshot->plan->steps[step];
    feed->shaper = shaper;
    feed->answers = answers;
    feed->count = count;
    return feed;
}

void feed_close(struct feed *feed) {
    if (!feed) return;
    row_walk_close(&feed->walk);
    for (size_t i = 0; i < HEADS_AT_ONCE; i++) buffer_free(&feed->texts[i].bytes);
    free(feed);
}

const struct answer_ref *feed_answer(const struct feed *feed) { return &feed->answers[feed->current]; }

static struct piecewise *current_text(struct feed *feed) { return &feed->texts[feed->current % HEADS_AT_ONCE]; }

static bool note_loss(struct feed *feed, struct error *err) {
    char suffix[sizeof "-4294967295"];
    snprintf(suffix, sizeof suffix, "-%" PRIu32, feed_answer(feed)->index);
    return snapshot_note_loss(feed->snapshot, suffix, err);
}

static bool read_heads(struct feed *feed, struct store *store, struct error *err) {
    size_t count = (size_t)min_of((int64_t)(feed->count - feed->fetched), HEADS_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        feed->texts[i] = (struct piecewise){.source = FROM_ANSWER, .index = feed->answers[feed->fetched++].index};
    return pieces_read(feed->snapshot, store, feed->texts, count, HEAD_BYTES, err);
}

/* `<id>-<i>` is a public key, so someone may have written to it. Pages are checked singly, as the worker did: the array
 * around them may be one level deeper than the check allows. */
static bool is_valid_answer(const struct step *step, struct span text) {
    struct error ignored;
    struct span value, page;
    if (step->pages.by == PAGING_NONE || !span_starts_with(text, SPAN("["))) return json_check(text, &value, &ignored);
    for (struct json_walk walk = json_walk_into(text); json_next_element(&walk, &page);)
        if (!json_check(page, &value, &ignored)) return false;
    return true;
}

/* One step towards having the current answer whole. */
static bool prepare(struct feed *feed, struct store *store, struct error *err) {
    if (feed->current == feed->fetched) return read_heads(feed, store, err);
    struct piecewise *text = current_text(feed);
    if (!text->has_ended) return pieces_read(feed->snapshot, store, text, 1, PIECE_BYTES, err);

    struct span answer = span_trim(buffer_span(&text->bytes));
    if (text->is_gone || !is_valid_answer(feed->step, answer)) return note_loss(feed, err);
    feed->walk = row_walk_answer(feed->step, answer);
    feed->is_walking = true;
    const struct answer_ref *ref = feed_answer(feed);
    if (feed->shaper) shaper_start_answer(feed->shaper, feed->snapshot->names[ref->endpoint], ref->index);
    return true;
}

static bool finish_answer(struct feed *feed, struct error *err) {
    if (feed->walk.count != feed_answer(feed)->row_count) return note_loss(feed, err);
    row_walk_close(&feed->walk);
    buffer_free(&current_text(feed)->bytes);
    feed->is_walking = false;
    feed->current++;
    return true;
}

enum pull feed_next(struct feed *feed, struct store *store, struct span *row, struct error *err) {
    if (feed->current == feed->count) return PULL_END;
    if (feed->is_walking && row_walk_next(&feed->walk, row) && feed->walk.count <= feed_answer(feed)->row_count)
        return PULL_ROW;
    return (feed->is_walking ? finish_answer(feed, err) : prepare(feed, store, err)) ? PULL_BUSY : PULL_FAILED;
}
