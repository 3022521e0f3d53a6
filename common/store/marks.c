#include "common/store/marks.h"

#include "common/base/bounds.h"
#include "common/base/bytes.h"

void mark_encode(const struct mark *mark, char bytes[MARK_SIZE]) {
    bytes[0] = (char)mark->state;
    bytes_put(bytes + 1, 1, (uint64_t)clamp(mark->attempts, 0, UINT8_MAX));
    bytes_put(bytes + 2, 2, (uint64_t)clamp(mark->round, 0, UINT16_MAX));
    bytes_put(bytes + 4, 4, mark->row_count);
    bytes_put(bytes + 8, 4, (uint64_t)clamp(mark->started_ms, 0, UINT32_MAX));
    bytes_put(bytes + 12, 4, (uint64_t)clamp(mark->duration_ms, 0, UINT32_MAX));
}

struct mark mark_decode(const char bytes[MARK_SIZE]) {
    return (struct mark){
        .state = (enum mark_state)bytes[0],
        .attempts = (int)bytes_get(bytes + 1, 1),
        .round = (int)bytes_get(bytes + 2, 2),
        .row_count = (uint32_t)bytes_get(bytes + 4, 4),
        .started_ms = (int64_t)bytes_get(bytes + 8, 4),
        .duration_ms = (int64_t)bytes_get(bytes + 12, 4),
    };
}
