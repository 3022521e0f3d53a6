/* clock.h: this machine's clocks. Leases and deadlines use Redis's clock instead, which the whole fleet shares. */
#pragma once

#include <stdint.h>

int64_t clock_monotonic_us(void);
int64_t clock_monotonic_ms(void);
/* Since 1970, UTC. */
int64_t clock_wall_ms(void);
