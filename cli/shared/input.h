/* input.h: JSON that people hand in, from a file, standard input ("-") or a flag. Errors name where it came from. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* The path, or "standard input". */
const char *input_name(const char *path);
/* Fills `contents`, which the caller frees even on failure, and gives it in `text` less any BOM. Refuses UTF-16. */
bool input_read(const char *path, size_t max_bytes, struct buffer *contents, struct span *text, struct error *err);
/* Checks the value of the flag --`name`. */
bool input_check_flag(const char *name, const char *typed, struct span *value, struct error *err);
