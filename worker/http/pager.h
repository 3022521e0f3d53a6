/* pager.h: where a subtask stands in a paged API: which page to ask for, and whether another follows.
 * No I/O. One thread at a time. */
#pragma once

#include "common/model/plan.h"

struct visit;

/* Set `spec`, which is NULL for an API without pages, and zero the rest. */
struct pager {
    const struct pages_spec *spec;
    int pages;          /* Accepted so far. */
    int64_t rows;       /* In those pages. */
    struct buffer next; /* The cursor, as JSON, or the URL of the next page. */
    struct visit *visits;
};

/* Aims a request at the next page. If that changes `body`, it moves to `storage`, into which it may already point. */
bool pager_address(const struct pager *pager, struct buffer *url, struct span *body, struct buffer *storage,
                   struct failure *failure);

struct page {
    struct span value;
    uint32_t row_count;
    const char *url;   /* As requested. */
    struct span links; /* The Link header. */
};

enum page_verdict {
    PAGE_LAST,
    PAGE_MORE,
    PAGE_REFUSED, /* See `failure`. The pager has not moved, so the page can be asked for again. */
};

enum page_verdict pager_accept(struct pager *pager, const struct page *page, struct failure *failure);
void pager_free(struct pager *pager);
