#include "worker/http/lane.h"

#include "common/base/alloc.h"
#include "common/base/timer.h"

/* More than the transfers, because a lane serves several origins in turn. */
enum { LANE_CONNECTIONS = 4 * LANE_TRANSFERS };

struct lane {
    uv_loop_t *loop;
    struct sockets *sockets;
    lane_done_fn *on_done;
    CURLM *multi; /* NULL once closed. */
    struct timer *timer;
    int transfers;
    uint64_t emptied_ms;
    bool acting; /* If closed meanwhile, act frees the lane. */
};

static void act(void *ctx, int fd, int events) {
    struct lane *lane = ctx;
    int unused = 0;
    curl_multi_socket_action(lane->multi, fd, events, &unused);
    lane->acting = true;
    for (const CURLMsg *done; lane->multi && (done = curl_multi_info_read(lane->multi, &unused));) {
        char *owner = NULL;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &owner);
        lane->on_done(owner, done->data.result);
    }
    lane->acting = false;
    if (!lane->multi) free(lane);
}

static void on_due(void *lane) { act(lane, CURL_SOCKET_TIMEOUT, 0); }

static int on_timer_change(CURLM *multi, long delay_ms, void *ctx) {
    (void)multi;
    struct lane *lane = ctx;
    if (delay_ms < 0)
        timer_stop(lane->timer);
    else
        timer_set(lane->timer, delay_ms);
    return 0;
}

/* Only then is the socket sure to be a connection, rather than a resolver's or one still connecting. */
static bool has_response(CURL *easy) {
    long status = 0;
    return curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status) == CURLE_OK && status != 0;
}

static int on_socket_change(CURL *easy, curl_socket_t fd, int wanted, void *ctx, void *socket_ctx) {
    (void)socket_ctx;
    struct lane *lane = ctx;
    if (wanted == CURL_POLL_REMOVE || wanted == CURL_POLL_NONE)
        sockets_unwatch(lane->sockets, fd, has_response(easy));
    else
        sockets_watch(lane->sockets, fd, wanted, act, lane);
    return 0;
}

struct lane *lane_open(uv_loop_t *loop, struct sockets *sockets, lane_done_fn *on_done) {
    CURLM *multi = curl_multi_init();
    if (!multi) return NULL;
    struct lane *lane = NEW(struct lane);
    *lane = (struct lane){.loop = loop, .sockets = sockets, .on_done = on_done, .multi = multi};
    lane->timer = timer_open(loop, on_due, lane);
    lane->emptied_ms = uv_now(loop);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, lane);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, lane);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)LANE_CONNECTIONS);
    return lane;
}

void lane_close(struct lane *lane) {
    curl_multi_cleanup(lane->multi);
    lane->multi = NULL;
    timer_close(lane->timer);
    if (!lane->acting) free(lane);
}

void lane_add(struct lane *lane, CURL *easy) {
    lane->transfers++;
    if (curl_multi_add_handle(lane->multi, easy) != CURLM_OK) abort(); /* Out of memory, as in alloc.h. */
}

void lane_remove(struct lane *lane, CURL *easy) {
    curl_multi_remove_handle(lane->multi, easy);
    if (--lane->transfers == 0) lane->emptied_ms = uv_now(lane->loop);
}

int lane_transfers(const struct lane *lane) { return lane->transfers; }

int64_t lane_idle_ms(const struct lane *lane) {
    return lane->transfers ? -1 : (int64_t)(uv_now(lane->loop) - lane->emptied_ms);
}
