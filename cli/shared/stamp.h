/* stamp.h: a moment as people read it, in this machine's zone. */
#pragma once

#include <stdint.h>

struct stamp {
    char text[64];
};

/* "2026-01-31 22:00:00 UTC" */
struct stamp stamp_of(int64_t ms_since_1970);
