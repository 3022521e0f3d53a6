/* claims.h: taking subtasks from endpoints' queues. Spans read from a reply point into it. */
#pragma once

#include "common/store/leases.h"

/* A subtask that has outlived several workers uses up some of this while it runs. lua/lib/suspicion.lua explains. */
enum { FULL_TOLERANCE = 64 };

struct tries {
    int attempts; /* That have ended. */
    int retries_spent;
    int workers_lost;
};

int tries_suspicion(struct tries tries);

/* A ref names one round of one task, or one event's delivery to its listeners. */
bool ref_is_delivery(struct span ref);
/* Unique to the round or the event, within its shard. */
struct span ref_token(struct span ref);
/* Empty for a delivery. */
struct span ref_task_id(struct span ref);
void claim_append_name(struct buffer *out, struct span ref, uint32_t index);

/* Start a claim, add each endpoint, then pass it to shard_send. `known_refs` are lines: see struct claimed_task. */
struct redis_command claim_start(const struct shard *shard, struct holder holder, const char *config_digest,
                                 int tolerance, struct span known_refs);
/* With `due_within_ms` above 0, only subtasks whose deadline is nearer than that. */
void claim_add_endpoint(struct redis_command *claim, const char *name, int most, int64_t due_within_ms);

enum claim_result { CLAIM_DONE, CLAIM_LEASE_LOST, CLAIM_CONFIG_CHANGED };

struct claim_reader {
    struct reply_reader endpoints, tasks, routes;
    struct span entries;
};

struct claimed_task {
    struct span ref;
    uint32_t plain_count; /* Subtasks from this index on have a route. */
    int round;
    int64_t age_ms, left_ms; /* Since the round began, and until its deadline. */
    struct span traceparent;
    struct span plan, query; /* SPAN_NONE for a known ref. A delivery has no plan. */
};

struct claimed_subtask {
    struct span ref;
    uint32_t index;
    struct tries tries;
    int step;         /* From claim_read_route, else 0. */
    struct span item; /* From claim_read_route, else SPAN_NONE. */
};

/* Read the tasks first; then each endpoint in the order asked, with its subtasks. */
enum claim_result claim_read(const redisReply *reply, struct claim_reader *reader);
bool claim_next_task(struct claim_reader *reader, struct claimed_task *task);
/* Returns whether more may be claimed from it. */
bool claim_next_endpoint(struct claim_reader *reader);
bool claim_next_subtask(struct claim_reader *reader, struct claimed_subtask *subtask);
/* Must follow claim_next_subtask for each subtask that has a route. */
void claim_read_route(struct claim_reader *reader, struct claimed_subtask *subtask);
