/* link.h: finding the next page's URL, and keeping it on the endpoint's origin. No I/O. */
#pragma once

#include "common/model/failure.h"

/* The target of the first link with rel="next" in a Link header (RFC 8288), or SPAN_NONE. */
struct span link_find_next(struct span header);

/* Appends `reference` as an absolute URL, read against `base`. Fails with `bad_answer` if it is malformed, or has
 * another scheme, host or port: the endpoint's credentials must go nowhere else. */
bool link_resolve(const char *base, struct span reference, struct buffer *url, struct failure *failure);
