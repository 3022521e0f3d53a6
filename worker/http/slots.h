/* slots.h: lends a pool's slots to fetches. Private to worker/http, and to the loop thread. */
#pragma once

#include "worker/http/slot.h"

struct http_client *slots_client(const struct slots *slots);
struct slot *slots_take(struct slots *slots);
/* Aborts its call, if it has one. */
void slots_give_back(struct slots *slots, struct slot *slot);
/* Closes every pool's empty lanes, to free the descriptors of their idle connections. */
void slots_shed_connections(struct http_client *client);
