#include "worker/load.h"

#include <sys/resource.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/daemon/secret.h"
#include "common/json/object.h"
#include "common/json/text.h"

static void write_roster(const struct roster *roster, struct buffer *out) {
    buffer_append(out, SPAN("\"pools\":{"));
    for (const struct pool *pool = roster->pools; pool; pool = pool->hh.next) {
        if (!pool->spec) continue;
        object_start_member(out, span_of(pool->name));
        buffer_printf(out, "{\"busy\":%d,\"slots\":%d,\"max\":%d}", pool->busy, slots_size(pool->slots),
                      pool->spec->max);
    }
    buffer_append(out, SPAN("},\"endpoints\":{"));
    for (const struct site *site = roster->sites; site; site = site->hh.next) {
        if (!site->held) continue;
        object_put_integer(out, site->name, site->held);
    }
    buffer_append_byte(out, '}');
}

void load_write(const struct worker *worker, struct buffer *out) {
    char host[UV_MAXHOSTNAMESIZE] = "";
    size_t length = sizeof host;
    uv_os_gethostname(host, &length);
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);

    buffer_append(out, SPAN("{\"host\":"));
    json_quote(out, span_of(host));
    buffer_printf(out, ",\"pid\":%d,\"version\":\"%s\",\"stopping\":%s,\"open_files_limit\":%ld,", (int)getpid(),
                  MUSTER_VERSION, worker->phase == WORKER_WORKING ? "false" : "true", (long)files.rlim_cur);
    buffer_printf(out, "\"missing_secrets\":[%s],", buffer_text(&worker->missing_secrets));
    write_roster(&worker->roster, out);
    buffer_append_byte(out, '}');
}

void load_check_secrets(struct worker *worker, const struct config *config) {
    struct buffer *missing = &worker->missing_secrets;
    buffer_truncate(missing, 0);
    for (size_t i = 0; i < config->secret_count; i++) {
        struct buffer value = {0};
        struct error err;
        if (!secret_read(config->secrets[i], &value, &err)) {
            log_warning("calls that need a secret will fail on this worker: %s", err.message);
            if (missing->length) buffer_append_byte(missing, ',');
            json_quote(missing, span_of(config->secrets[i]));
        }
        buffer_free(&value);
    }
}
