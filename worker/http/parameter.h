/* parameter.h: setting one named parameter of a request, in place of any that has its name. No I/O.
 * `value` is JSON. */
#pragma once

#include "common/base/buffer.h"

/* A string goes in as its text. */
void parameter_set_in_url(struct buffer *url, const char *name, struct span value);
/* A copy of `object`, with its other members as written. The caller frees it. */
struct buffer parameter_set_in_object(struct span object, const char *name, struct span value);
