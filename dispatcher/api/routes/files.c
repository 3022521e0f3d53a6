/* The embedded files. They hold no data, so they need no token. */
#include "dispatcher/api/assets.h"
#include "dispatcher/api/routes.h"

/* Nothing inline and nothing from elsewhere, so markup that slipped into a page could not run or call out. */
static const char POLICY[] = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
                             "font-src 'self'; connect-src 'self'; manifest-src 'self'; base-uri 'none'; "
                             "form-action 'self'; frame-ancestors 'none'";

void serve_asset(struct api_request *request) {
    const struct asset *asset = asset_find(buffer_text(&request->subject));
    const char *cached = request_header(request, "If-None-Match");
    /* libmicrohttpd sends no body with a 304, but takes Content-Length from it. */
    unsigned status = cached && strstr(cached, asset->etag) ? 304 : 200;
    request_reply_constant(request, status, asset_media_type(asset), asset->content);
    request_add_header(request, "ETag", asset->etag);
    request_add_header(request, "Cache-Control", "no-cache");
    request_add_header(request, "Content-Security-Policy", POLICY);
    request_add_header(request, "Referrer-Policy", "no-referrer");
}
