/* utf8.h: checking and cleaning text that comes from outside. */
#pragma once

#include "common/base/span.h"

/* The length of the well-formed character that `text` starts with, or 0 if there is none. */
size_t utf8_character_length(struct span text);
/* Of one well-formed character. */
uint32_t utf8_code_point(struct span character);
bool utf8_is_valid(struct span text);
struct span utf8_skip_bom(struct span text);
/* Copies the whole characters that fit, with U+FFFD for each bad byte or NUL, and ends them with a NUL. */
void utf8_copy_clean(char *to, size_t size, struct span text);
