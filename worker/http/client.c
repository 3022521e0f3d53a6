#include "worker/http/client.h"

#include <malloc.h>

#include "common/base/alloc.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/token.h"

enum { SHORTAGE_US = 5 * 1000 * 1000, STARVING_MS = 1000 };
enum { OWN_MAPPING_BYTES = 256 << 10, HEAP_SLACK_BYTES = 8 << 20 };

static char *find_system_ca(void) {
    const char *chosen = getenv("SSL_CERT_FILE");
    if (chosen && *chosen) return text_copy(chosen);
    char *built_in = NULL;
    CURL *easy = curl_easy_init();
    curl_easy_getinfo(easy, CURLINFO_CAINFO, &built_in);
    char *path = built_in ? text_copy(built_in) : NULL;
    curl_easy_cleanup(easy);
    return path;
}

struct http_client *http_client_open(uv_loop_t *loop, size_t max_buffered_bytes) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) abort();
    /* Left alone, glibc learns to keep blocks of up to 32 MiB on its heaps, and freed answers would stay resident. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    mallopt(M_TRIM_THRESHOLD, HEAP_SLACK_BYTES);

    struct token seed = token_random();
    struct http_client *client = NEW(struct http_client);
    *client = (struct http_client){
        .loop = loop,
        .sockets = sockets_open(loop),
        .budget = budget_open(loop, max_buffered_bytes),
        .secrets = secrets_open(),
        .system_ca = find_system_ca(),
        .random_state = strtoull(seed.text + TOKEN_LENGTH / 2, NULL, 16) | 1,
        .holds = 1,
    };
    return client;
}

bool http_client_has_room(const struct http_client *client) {
    /* A starved fetch may not be tried again for a long while, if its endpoint is paused. */
    bool is_starving = client->starved_fetches && uv_now(client->loop) - client->last_starved_ms < STARVING_MS;
    return !is_starving && budget_has_room(client->budget);
}

void http_client_close(struct http_client *client) { client_release(client); }

void client_release(struct http_client *client) {
    if (--client->holds > 0) return;
    sockets_close(client->sockets);
    budget_close(client->budget);
    secrets_close(client->secrets);
    free(client->system_ca);
    free(client);
    curl_global_cleanup();
}

/* Marsaglia's xorshift, which visits every number but 0. */
uint64_t client_random(struct http_client *client) {
    client->random_state ^= client->random_state << 13;
    client->random_state ^= client->random_state >> 7;
    client->random_state ^= client->random_state << 17;
    return client->random_state;
}

void client_note_shortage(struct http_client *client) {
    if (!client_is_short(client))
        log_warning("out of file descriptors, so calls are waiting their turn; raise the limit (LimitNOFILE, or ulimit "
                    "-n) or lower the pools' \"max\"");
    client->last_shortage_us = clock_monotonic_us();
}

bool client_is_short(const struct http_client *client) {
    return client->last_shortage_us && clock_monotonic_us() - client->last_shortage_us < SHORTAGE_US;
}
