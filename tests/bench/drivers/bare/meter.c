/* worker/meter.c, for the benchmark's baseline: measures nothing. */
#include "worker/meter.h"

struct meter *meter_open(uv_loop_t *loop, struct shard *shard) {
    (void)loop, (void)shard;
    return NULL;
}

void meter_close(struct meter *meter) { (void)meter; }

void meter_note_claim(struct meter *meter, const char *endpoint, int64_t waited_ms) {
    (void)meter, (void)endpoint, (void)waited_ms;
}

void meter_note_call(struct meter *meter, const char *endpoint, struct span task_id,
                     const struct fetch_report *report) {
    (void)meter, (void)endpoint, (void)task_id, (void)report;
}

void meter_drain(struct meter *meter, void (*done)(void *ctx), void *ctx) {
    (void)meter;
    done(ctx);
}
