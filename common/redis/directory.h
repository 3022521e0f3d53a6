/* directory.h: what a process has learnt about the nodes behind one URL. Any thread: all connections share it, so one
 * that has been idle still finds a Cluster whose seed has died, and hears of a failover that another has seen. */
#pragma once

#include "common/redis/node.h"

enum { MAX_KNOWN_NODES = 64 };

struct node_list {
    struct redis_node nodes[MAX_KNOWN_NODES];
    size_t count;
};

/* Ignores a node that is listed already, or for which there is no room. */
void node_list_add(struct node_list *list, const struct redis_node *node);

struct directory;

/* Borrows `seeds`. */
struct directory *directory_open(const struct redis_node *seeds, size_t count);
void directory_close(struct directory *directory);

/* The nodes to ask, the most promising first. */
void directory_list(struct directory *directory, struct node_list *list);
/* Moves a node that has failed to the end. */
void directory_demote(struct directory *directory, const struct redis_node *node);
/* Takes a Cluster's present members. Former ones are forgotten, unless they are seeds. */
void directory_learn(struct directory *directory, const struct node_list *members);
/* Whether it has ever learnt any. */
bool directory_is_of_cluster(struct directory *directory);

/* With Sentinel: the primary that was last found, and whether that is now another than `node`. */
void directory_set_primary(struct directory *directory, const struct redis_node *node);
bool directory_has_other_primary(struct directory *directory, const struct redis_node *node);
