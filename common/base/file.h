/* file.h: reading a whole file. It blocks, so daemons use it at start or off the loop. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Appends the file, or standard input for "-". One that passes `max_bytes` is refused without reading the rest. */
bool file_read(const char *path, size_t max_bytes, struct buffer *contents, struct error *err);
