/* The floor: the same POSTs from a bare libuv and libcurl loop, with keep-alive, reused handles and no Redis. Each
 * answer is compared, then dropped. */
#include "tests/bench/drivers/driver.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { MAX_SOCKETS = 65536, LANE_SIZE = 64 };

/* libcurl scans a multi handle's connections for every request, so the transfers are spread over small ones. */
struct lane {
    CURLM *multi;
    uv_timer_t timer;
};

struct slot {
    CURL *easy;
    struct lane *lane;
    struct line expected;
    size_t matched;
};

static struct {
    const struct line *answers;
    char **urls;
    struct slot *slots;
    uv_poll_t *polls[MAX_SOCKETS]; /* One for each descriptor number, kept for the life of the process. */
    long endpoint_count, slot_count, wanted, started, finished, right;
} driver;

static size_t on_body(char *data, size_t size, size_t count, void *ctx) {
    struct slot *slot = ctx;
    size_t length = size * count;
    if (length > slot->expected.length - slot->matched) return 0;
    if (memcmp(data, slot->expected.text + slot->matched, length) != 0) return 0;
    slot->matched += length;
    return length;
}

static void start(struct slot *slot) {
    long endpoint = driver.started++ % driver.endpoint_count;
    slot->expected = driver.answers[endpoint];
    slot->matched = 0;
    curl_easy_setopt(slot->easy, CURLOPT_URL, driver.urls[endpoint]);
    curl_multi_add_handle(slot->lane->multi, slot->easy);
}

static void finish(const CURLMsg *message) {
    char *private = NULL;
    long status = 0;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
    curl_easy_getinfo(message->easy_handle, CURLINFO_RESPONSE_CODE, &status);
    struct slot *slot = (struct slot *)private;
    driver.right += message->data.result == CURLE_OK && status == 200 && slot->matched == slot->expected.length;
    driver.finished++;
    curl_multi_remove_handle(slot->lane->multi, slot->easy);
    if (driver.started < driver.wanted) start(slot);
}

static void act(struct lane *lane, curl_socket_t socket, int flags) {
    int unused = 0;
    curl_multi_socket_action(lane->multi, socket, flags, &unused);
    for (CURLMsg *message; (message = curl_multi_info_read(lane->multi, &unused));) finish(message);
}

static void on_timer(uv_timer_t *timer) { act(timer->data, CURL_SOCKET_TIMEOUT, 0); }

static void on_poll(uv_poll_t *poll, int status, int events) {
    uv_os_fd_t socket = -1;
    uv_fileno((uv_handle_t *)poll, &socket);
    act(poll->data, socket,
        (status < 0 ? CURL_CSELECT_ERR : 0) | (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
            (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static int set_timer(CURLM *multi, long delay_ms, void *ctx) {
    struct lane *lane = ctx;
    (void)multi;
    return delay_ms < 0 ? uv_timer_stop(&lane->timer) : uv_timer_start(&lane->timer, on_timer, delay_ms, 0);
}

static int set_socket(CURL *easy, curl_socket_t socket, int what, void *lane, void *unused) {
    (void)easy, (void)unused;
    if (socket >= MAX_SOCKETS) die("too many sockets");
    if (!driver.polls[socket]) {
        driver.polls[socket] = need(malloc(sizeof(uv_poll_t)), "out of memory");
        uv_poll_init_socket(uv_default_loop(), driver.polls[socket], socket);
    }
    uv_poll_t *poll = driver.polls[socket];
    poll->data = lane;
    if (what == CURL_POLL_REMOVE) return uv_poll_stop(poll);
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    return uv_poll_start(poll, events, on_poll);
}

static struct lane *open_lane(void) {
    struct lane *lane = need(malloc(sizeof *lane), "out of memory");
    lane->multi = need(curl_multi_init(), "curl_multi_init");
    uv_timer_init(uv_default_loop(), &lane->timer);
    lane->timer.data = lane;
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETFUNCTION, set_socket);
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETDATA, lane);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERDATA, lane);
    curl_multi_setopt(lane->multi, CURLMOPT_MAXCONNECTS, (long)LANE_SIZE);
    return lane;
}

static void open_slot(struct slot *slot, struct lane *lane, struct curl_slist *headers) {
    slot->lane = lane;
    slot->easy = need(curl_easy_init(), "curl_easy_init");
    curl_easy_setopt(slot->easy, CURLOPT_PRIVATE, slot);
    curl_easy_setopt(slot->easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(slot->easy, CURLOPT_WRITEDATA, slot);
    curl_easy_setopt(slot->easy, CURLOPT_POSTFIELDS, setting("QUERY"));
    curl_easy_setopt(slot->easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(slot->easy, CURLOPT_CAINFO, setting("CA"));
    curl_easy_setopt(slot->easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(slot->easy, CURLOPT_BUFFERSIZE, driver.answers[0].length > 4096 ? 65536L : 4096L);
}

void contender_open(const struct line *answers, long endpoint_count) {
    driver.answers = answers;
    driver.endpoint_count = endpoint_count;
    driver.urls = need(calloc(endpoint_count, sizeof *driver.urls), "out of memory");
    for (long n = 0; n < endpoint_count; n++)
        if (asprintf(&driver.urls[n], "%s/e/%ld", setting("ORIGIN"), n) < 0) die("out of memory");

    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    driver.slot_count = setting_number("CONCURRENCY");
    driver.slots = need(calloc(driver.slot_count, sizeof *driver.slots), "out of memory");
    for (long i = 0; i < driver.slot_count; i++)
        open_slot(&driver.slots[i], i % LANE_SIZE ? driver.slots[i - 1].lane : open_lane(), headers);
}

void contender_run(long tasks) {
    driver.wanted += tasks * driver.endpoint_count;
    for (long i = 0; i < driver.slot_count && driver.started < driver.wanted; i++) start(&driver.slots[i]);
    while (driver.finished < driver.wanted) uv_run(uv_default_loop(), UV_RUN_ONCE);
}

long contender_count_right(long warmup_tasks) { return driver.right - warmup_tasks * driver.endpoint_count; }
