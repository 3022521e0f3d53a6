#include "common/base/alloc.h"
#include "worker/limits/internal.h"

struct gates *gates_open(struct store *store, const char *worker_id, void (*on_change)(void *owner)) {
    struct gates *gates = NEW(struct gates);
    *gates = (struct gates){.store = store, .worker_id = worker_id, .on_change = on_change};
    gates->homes = NEW_ARRAY(struct home, (size_t)store_shard_count(store));
    gates->home_count = store_shard_count(store);
    for (int i = 0; i < gates->home_count; i++) home_open(&gates->homes[i], gates, store_shard(store, i));
    return gates;
}

struct gate *gates_find(struct gates *gates, struct span name) {
    struct gate *gate = NULL;
    HASH_FIND(hh, gates->by_name, name.data, name.length, gate);
    if (gate) return gate;
    gate = NEW(struct gate);
    gate->name = span_copy(name);
    gate->home = &gates->homes[address_shard_of_endpoint(store_address(gates->store), name)];
    exchange_open(gate);
    HASH_ADD_KEYPTR(hh, gates->by_name, gate->name, name.length, gate);
    return gate;
}

static void free_gate(struct gate *gate) {
    exchange_close(gate);
    free(gate->name);
    free(gate);
}

void gates_forget(struct gates *gates, struct gate *gate) {
    HASH_DEL(gates->by_name, gate);
    free_gate(gate);
}

void gates_resume(struct gates *gates, int shard) {
    struct home *home = &gates->homes[shard];
    home_list_holds(home);
    for (struct gate *gate = gates->by_name; gate; gate = gate->hh.next) {
        if (gate->home != home || !gate->open || !gate_is_counted(gate)) continue;
        gate->urgent = true; /* Redis may have forgotten permits, or after a failover remember too many. */
        exchange_doubt(gate);
    }
}

void gates_recheck(struct gates *gates, int shard) { home_list_holds(&gates->homes[shard]); }

void gates_notice(struct gates *gates, int shard, struct span lines) {
    (void)shard; /* A name tells its home. */
    struct span name;
    while (span_split(&lines, '\n', &name)) exchange_doubt(gates_find(gates, name));
}

void gates_close(struct gates *gates) {
    struct gate *gate = gates->by_name;
    HASH_CLEAR(hh, gates->by_name);
    for (struct gate *next; gate; gate = next) {
        next = gate->hh.next;
        free_gate(gate);
    }
    for (int i = 0; i < gates->home_count; i++) home_close(&gates->homes[i]);
    free(gates->homes);
    free(gates);
}
