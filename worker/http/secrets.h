/* secrets.h: the secrets that this worker has read, kept to be sent again and to be masked. Loop thread only. */
#pragma once

#include "common/model/failure.h"

struct secrets;

struct secrets *secrets_open(void);
void secrets_close(struct secrets *secrets);

/* A secret_fn, whose `ctx` is the secrets. The value lasts until secrets_close. One that is missing is looked for again
 * next time. */
struct span secrets_find(void *ctx, const char *name);

/* Makes a failure safe to store. Its `body` becomes the start of `body`, and neither that nor its message shows any
 * secret read so far, or any line of `credentials`. */
void secrets_redact(const struct secrets *secrets, struct span credentials, struct span body, struct failure *failure);

/* secrets_redact looks at no more of a body than this. */
enum { REDACTED_BODY_BYTES = 2048 };
