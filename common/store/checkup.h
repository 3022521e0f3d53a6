/* checkup.h: what `muster doctor` asks Redis. Nothing is written. Needs a blocking store. */
#pragma once

#include <jansson.h>

#include "common/redis/directory.h"
#include "common/store/shard.h"

struct checkup {
    bool knows_denials;  /* Redis 6.2 cannot say. */
    char *denials;       /* What daemons need and this user may not do, as text. Empty if nothing. */
    json_t *dispatchers; /* An array with the id of each that is alive, which ends in "/<version>". */
    json_t *workers;     /* An array with the load of each that is alive. */
};

/* On failure nothing needs freeing. */
bool checkup_read(struct shard *shard, struct checkup *checkup, struct error *err);
void checkup_free(struct checkup *checkup);

/* On a Cluster: the primaries that serve slots. */
bool checkup_primaries(struct shard *shard, struct node_list *primaries, struct error *err);
/* On a Cluster: whether one lost primary stops the others. False also where CONFIG is denied. */
bool checkup_needs_full_coverage(struct shard *shard);
