#include "worker/share.h"

enum { HELD_FOR_EACH_LEFT_FREE = 4 };

int share_room(int free, int held, bool is_shared) {
    if (free <= 0) return 0;
    if (!is_shared) return free;
    int room = (HELD_FOR_EACH_LEFT_FREE * free - held) / (HELD_FOR_EACH_LEFT_FREE + 1);
    return room > 0 ? room : held == 0;
}
