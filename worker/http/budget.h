/* budget.h: shares out the bytes that a worker may spend on answers. Loop thread only.
 *
 * Answers that each wait for another's bytes would wait for ever. So the first to be refused gets the overdraft: it
 * is refused nothing until it is done, or the shortage is over. The total stays within the limit plus one answer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <uv.h>

/* This much is counted but never refused, so that small answers flow past large ones. */
enum { BUDGET_SMALL_BYTES = 64 << 10 };

enum budget_share {
    BUDGET_HALF,  /* For receiving, which must leave room to decode what it has received. */
    BUDGET_WHOLE, /* For decoding, and for a transfer that cannot wait. */
};

/* What one fetch holds. Set the first two fields and zero the rest. */
struct account {
    void (*on_granted)(void *ctx);
    void *ctx;

    size_t held_bytes;
    size_t wanted_bytes; /* Above 0 while it waits. */
    enum budget_share share;
    struct account *prev, *next;
};

struct budget;

struct budget *budget_open(uv_loop_t *loop, size_t limit_bytes);
void budget_close(struct budget *budget);

/* Asks to hold `total_bytes` in all. On false the account waits; it holds them when `on_granted` runs, in a later turn.
 */
bool budget_ask(struct budget *budget, struct account *account, size_t total_bytes, enum budget_share share);
/* Records what the account really holds, and ends its wait. Setting 0 closes it. */
void budget_set(struct budget *budget, struct account *account, size_t total_bytes);

/* Whether it is sensible to take on more work. */
bool budget_has_room(const struct budget *budget);
/* The account with the overdraft, if others are waiting for it. Else NULL. */
const struct account *budget_blocker(const struct budget *budget);
