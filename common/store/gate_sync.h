/* gate_sync.h: how a worker keeps in step with the controllers of one home shard. lua/gate_sync.lua is the other end.
 */
#pragma once

#include "common/store/gates.h"

/* An endpoint's settings, as far as its controller needs them. */
struct gate_settings {
    struct concurrency concurrency;
    double rate_per_second;
    struct breaker_spec breaker;
    enum when_down when_down;
    struct retry_budget retry_budget;
    uint32_t url_hash; /* An open breaker probes at once when it changes. */
};

struct gate_settings gate_settings_of(const struct endpoint *endpoint);
void gate_settings_add(const struct gate_settings *settings, struct redis_command *command);

/* What became of requests since the last report. Never sent twice, so a lost report is forgotten. */
struct gate_outcomes {
    int finished;
    int first_tries;
    int successes;
    int overloads;
    double latency_sum_ms; /* Of the successes. */
    double latency_squares_ms2;
    int unused_tokens;
};

/* The breaker's evidence. Ages run from a request's start, and are negative where there is none. */
struct gate_evidence {
    int failures; /* In a row, and started after the newest response. */
    int64_t failure_age_ms;
    int64_t response_age_ms;
};

enum probe_report { PROBE_NONE, PROBE_HELD, PROBE_FAILED };

struct gate_report {
    int held; /* All the permits that the worker has: an absolute number, so that repeats and losses are harmless. */
    int wanted;
    struct gate_outcomes outcomes;
    struct gate_evidence evidence;
    enum probe_report probe;
    int64_t retry_after_ms;
    int overtaken;     /* Requests still in flight that started before the newest failure. */
    struct span cases; /* One byte of `enum gate_case` for each failure to judge. */
};

/* Flags, added to GATE_CASE. */
enum gate_case {
    GATE_CASE = '@',
    CASE_HAS_RETRIES = 1,
    CASE_PACED = 2,
    CASE_OVERLOAD = 4,
    CASE_FAULT = 8, /* The breaker's kind of failure. */
    CASE_UNREACHABLE = 16,
};

enum breaker_change { BREAKER_UNCHANGED, BREAKER_JUST_OPENED, BREAKER_JUST_CLOSED };

struct gate_grant {
    int permits;
    bool is_probe;
    enum hold hold;
    int64_t wait_ms; /* Until the hold ends by itself, or 0 if that is not known. */
    bool listed;     /* Under a dynamic hold: every permit must come from here, and every release be reported. */
    int limit;       /* The fixed or adaptive concurrency, or 0. */
    enum breaker_change change;
    struct span verdicts; /* For each case: 'r' retry, 'e' excused, 'f' final, or 'b' no budget. */
};

/* Start a command, add gates to it, send it, and read one grant for each from the reply. */
struct redis_command gate_sync_start(const struct shard *shard, const char *worker_id);
void gate_sync_add(struct redis_command *command, const char *endpoint, const struct gate_settings *settings,
                   const struct gate_report *report);
struct gate_grant gate_sync_next_grant(struct reply_reader *reader);

/* The reply is an array of the names of the shard's endpoints that are under a dynamic hold. */
void gate_list_holds(struct shard *shard, shard_reply_fn *done, void *ctx);
