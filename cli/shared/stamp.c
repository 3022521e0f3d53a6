#include "cli/shared/stamp.h"

#include <time.h>

struct stamp stamp_of(int64_t ms_since_1970) {
    struct stamp stamp = {"?"};
    time_t seconds = ms_since_1970 / 1000;
    struct tm parts;
    tzset();
    if (localtime_r(&seconds, &parts)) strftime(stamp.text, sizeof stamp.text, "%Y-%m-%d %H:%M:%S %Z", &parts);
    return stamp;
}
