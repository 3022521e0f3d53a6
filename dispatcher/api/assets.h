/* assets.h: the dashboard's files and openapi.json, which cmake/Assets.cmake embeds. */
#pragma once

#include "common/base/span.h"

struct asset {
    const char *path; /* "/app.js" */
    const char *etag; /* Quotes included. */
    struct span content;
};

/* Generated. Ends with `{0}`. */
extern const struct asset embedded_assets[];

/* A folder's path gives its index.html. NULL if there is no such file. */
const struct asset *asset_find(const char *path);
const char *asset_media_type(const struct asset *asset);
