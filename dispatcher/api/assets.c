#include "dispatcher/api/assets.h"

#include "common/base/alloc.h"

static const struct {
    const char *extension, *media_type;
} MEDIA_TYPES[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".mjs", "text/javascript; charset=utf-8"},
    {".json", "application/json"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".ico", "image/x-icon"},
    {".woff2", "font/woff2"},
};

const struct asset *asset_find(const char *path) {
    size_t length = strlen(path);
    const char *rest = length > 0 && path[length - 1] == '/' ? "index.html" : "";
    for (const struct asset *asset = embedded_assets; asset->path; asset++)
        if (strncmp(asset->path, path, length) == 0 && strcmp(asset->path + length, rest) == 0) return asset;
    return NULL;
}

const char *asset_media_type(const struct asset *asset) {
    const char *extension = strrchr(asset->path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(MEDIA_TYPES); i++)
        if (strcmp(extension, MEDIA_TYPES[i].extension) == 0) return MEDIA_TYPES[i].media_type;
    return "text/plain; charset=utf-8";
}
