#include "worker/http/pager.h"

#include <uthash.h>

#include "common/base/alloc.h"
#include "common/base/token.h"
#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/rows/extract.h"
#include "worker/http/link.h"
#include "worker/http/parameter.h"

enum { NEXT_MAX_BYTES = 64 << 10 };

/* A cursor or link that has been followed. */
struct visit {
    struct token digest;
    int page; /* The one that gave it. */
    UT_hash_handle hh;
};

struct outgoing {
    struct buffer *url;
    struct span *body;
    struct buffer *storage;
};

static void set_parameter(const struct pager *pager, struct outgoing request, const char *name, struct span value) {
    if (!pager->spec->in_body) {
        parameter_set_in_url(request.url, name, value);
        return;
    }
    struct buffer body = parameter_set_in_object(*request.body, name, value);
    buffer_free(request.storage);
    *request.storage = body;
    *request.body = buffer_span(request.storage);
}

static void set_number(const struct pager *pager, struct outgoing request, const char *name, int64_t number) {
    struct buffer digits = {0};
    buffer_append_integer(&digits, number);
    set_parameter(pager, request, name, buffer_span(&digits));
    buffer_free(&digits);
}

bool pager_address(const struct pager *pager, struct buffer *url, struct span *body, struct buffer *storage,
                   struct failure *failure) {
    const struct pages_spec *spec = pager->spec;
    if (!spec) return true;
    if (spec->in_body && (!body->data || json_kind_of(*body) != JSON_KIND_OBJECT))
        return failure_set(failure, FAILURE_BAD_REQUEST,
                           "the page's parameters go in the body, which must be an object but is %s",
                           body->data ? json_kind_name(json_kind_of(*body)) : "absent");
    struct outgoing request = {url, body, storage};
    if (spec->by == PAGING_NUMBER) set_number(pager, request, spec->param, spec->start + pager->pages);
    if (spec->by == PAGING_OFFSET) set_number(pager, request, spec->param, spec->start + pager->rows);
    if (spec->by == PAGING_CURSOR && pager->pages)
        set_parameter(pager, request, spec->param, buffer_span(&pager->next));
    if (spec->size_param) set_number(pager, request, spec->size_param, spec->size);
    if (spec->by == PAGING_LINK && pager->pages) {
        buffer_truncate(url, 0);
        buffer_append(url, buffer_span(&pager->next));
    }
    return true;
}

static bool says_no_more(struct span value) {
    return !value.data || span_is(value, "null") || span_is(value, "false") || span_is(value, "\"\"");
}

static bool take_cursor(const struct pages_spec *spec, struct span cursor, struct buffer *next,
                        struct failure *failure) {
    enum json_kind kind = json_kind_of(cursor);
    if (!spec->in_body && kind != JSON_KIND_STRING && kind != JSON_KIND_NUMBER)
        return failure_set(failure, FAILURE_BAD_ANSWER,
                           "the cursor at \"%s\" is %s, but a URL needs a string or a number", spec->next.text,
                           json_kind_name(kind));
    buffer_append(next, cursor);
    return true;
}

static bool take_link(const struct pages_spec *spec, const char *base, struct span link, struct buffer *next,
                      struct failure *failure) {
    if (json_kind_of(link) != JSON_KIND_STRING)
        return failure_set(failure, FAILURE_BAD_ANSWER, "the link at \"%s\" is %s, not a string", spec->next.text,
                           json_kind_name(json_kind_of(link)));
    struct buffer target = {0};
    json_unquote(&target, link);
    bool is_usable = link_resolve(base, buffer_span(&target), next, failure);
    buffer_free(&target);
    return is_usable;
}

/* Leaves `next` empty when there is no further page. */
static bool find_next(const struct pages_spec *spec, const struct page *page, struct buffer *next,
                      struct failure *failure) {
    if (spec->by == PAGING_LINK && spec->next.length == 0) {
        struct span target = link_find_next(page->links);
        return target.length == 0 || link_resolve(page->url, target, next, failure);
    }
    struct buffer unwrapped = {0};
    struct span value = page_find(&spec->next, page->value, &unwrapped);
    bool is_usable =
        says_no_more(value) || (spec->by == PAGING_CURSOR ? take_cursor(spec, value, next, failure)
                                                          : take_link(spec, page->url, value, next, failure));
    buffer_free(&unwrapped);
    return is_usable;
}

static struct visit *find_visit(const struct pager *pager, struct token digest) {
    struct visit *visit = NULL;
    HASH_FIND(hh, pager->visits, &digest, sizeof digest, visit);
    return visit;
}

static bool record_visit(struct pager *pager, struct span next, struct failure *failure) {
    const char *noun = pager->spec->by == PAGING_CURSOR ? "cursor" : "link";
    if (next.length > NEXT_MAX_BYTES)
        return failure_set(failure, FAILURE_BAD_ANSWER, "the next page's %s is longer than %d bytes", noun,
                           NEXT_MAX_BYTES);
    struct token digest = token_digest(next);
    struct visit *visit = find_visit(pager, digest);
    if (visit)
        return failure_set(failure, FAILURE_BAD_ANSWER,
                           "the next %s repeats the one that page %d gave, so the pages would never end", noun,
                           visit->page);
    visit = NEW(struct visit);
    visit->digest = digest;
    visit->page = pager->pages + 1;
    HASH_ADD(hh, pager->visits, digest, sizeof digest, visit);
    return true;
}

static enum page_verdict judge(struct pager *pager, const struct page *page, struct buffer *next,
                               struct failure *failure) {
    const struct pages_spec *spec = pager->spec;
    bool is_at_max = pager->pages + 1 >= spec->max;
    bool is_empty = page->row_count == 0;
    bool is_short = is_empty || page->row_count < spec->size;
    if (is_at_max && spec->stop_at_max) return PAGE_LAST;
    if (is_empty && spec->size > 0 && !spec->size_param) return PAGE_LAST;
    if (spec->by == PAGING_CURSOR || spec->by == PAGING_LINK) {
        /* An API that caps or filters its pages can send a short one in the middle. At the end it stands still. */
        if (!find_next(spec, page, next, failure)) return PAGE_REFUSED;
        if (next->length == 0 || (is_short && find_visit(pager, token_digest(buffer_span(next))))) return PAGE_LAST;
    } else if (is_short) {
        return PAGE_LAST;
    }
    if (is_at_max) {
        failure_set(
            failure, FAILURE_TOO_LARGE,
            "the pages had not ended at the type's \"max\" of %d; raise it, or check that the endpoint heeds the "
            "paging parameter",
            spec->max);
        return PAGE_REFUSED;
    }
    return next->length == 0 || record_visit(pager, buffer_span(next), failure) ? PAGE_MORE : PAGE_REFUSED;
}

enum page_verdict pager_accept(struct pager *pager, const struct page *page, struct failure *failure) {
    struct buffer next = {0};
    enum page_verdict verdict = pager->spec ? judge(pager, page, &next, failure) : PAGE_LAST;
    if (verdict != PAGE_REFUSED) {
        pager->pages++;
        pager->rows += page->row_count;
        buffer_free(&pager->next);
        pager->next = buffer_take(&next);
    }
    buffer_free(&next);
    return verdict;
}

void pager_free(struct pager *pager) {
    struct visit *visit = pager->visits;
    HASH_CLEAR(hh, pager->visits);
    while (visit) {
        struct visit *next = visit->hh.next;
        free(visit);
        visit = next;
    }
    buffer_free(&pager->next);
}
