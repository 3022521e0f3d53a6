/* secret.h: values that must stay out of Redis, logs and command lines. These read files, so call them once for each
 * name and keep the value. Any thread. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Each appends the value. An absent one is ERROR_NOT_FOUND, with a message that says how to provide it. */

/* `{{secret.<name>}}`: the variable MUSTER_SECRET_<name>, else the systemd credential <name>, MUSTER_SECRET_<name> or
 * secret_<name>. The last is what LoadCredential=secret:<directory> makes of a file called <name>. */
bool secret_read(const char *name, struct buffer *value, struct error *err);
/* The file <name> in $CREDENTIALS_DIRECTORY. */
bool secret_read_credential(const char *name, struct buffer *value, struct error *err);
/* A file of at most 64 KiB, without a byte order mark or the line ends that editors leave at its end. */
bool secret_read_file(const char *path, struct buffer *value, struct error *err);
