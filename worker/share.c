#include "worker/share.h"

#include "common/base/bounds.h"

enum { HELD_FOR_EACH_LEFT_FREE = 4, SLOTS_FOR_EACH_RESERVED = 4 };

int share_room(struct share share) {
    if (share.free <= 0) return 0;
    if (share.others == 0) return share.free;
    int in_proportion = (HELD_FOR_EACH_LEFT_FREE * share.free - share.held) / (HELD_FOR_EACH_LEFT_FREE + 1);
    int reserved = (int)min_of(share.others_idle, share.max / SLOTS_FOR_EACH_RESERVED);
    return (int)max_of(min_of(in_proportion, share.free - reserved), share.held == 0);
}
