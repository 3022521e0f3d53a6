#include <stdio.h>

#include "common/base/alloc.h"
#include "common/model/merge_spec.h"

const char *zone_directory(void) {
    const char *directory = getenv("TZDIR");
    return directory && *directory ? directory : "/usr/share/zoneinfo";
}

bool zone_exists(const char *name) {
    /* Submitters choose the name. With no dot in it, it cannot leave the directory. */
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-";
    if (name[0] == '/' || name[strspn(name, allowed)] != '\0') return false;
    if (strcmp(name, "localtime") == 0) return false; /* It differs from one machine of a fleet to the next. */

    char *path = text_format("%s/%s", zone_directory(), name);
    FILE *file = fopen(path, "rbe");
    free(path);
    if (!file) return false;
    char magic[4];
    bool is_zone = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", sizeof magic) == 0;
    fclose(file);
    return is_zone;
}
