#include "common/store/routes.h"

#include "common/base/bytes.h"

void route_append(struct buffer *routes, const struct route *route) {
    char *bytes = buffer_reserve(routes, ROUTE_SIZE);
    bytes_put(bytes, 1, (uint64_t)route->step);
    bytes_put(bytes + 1, 3, route->endpoint);
    bytes_put(bytes + 4, 4, route->item_offset);
    bytes_put(bytes + 8, 4, route->item_length);
    bytes_put(bytes + 12, 4, route->next);
    buffer_advance(routes, ROUTE_SIZE);
}

struct route route_decode(const char bytes[ROUTE_SIZE]) {
    return (struct route){
        .step = (int)bytes_get(bytes, 1),
        .endpoint = (uint32_t)bytes_get(bytes + 1, 3),
        .item_offset = (uint32_t)bytes_get(bytes + 4, 4),
        .item_length = (uint32_t)bytes_get(bytes + 8, 4),
        .next = (uint32_t)bytes_get(bytes + 12, 4),
    };
}
