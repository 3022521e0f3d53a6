#include "common/redis/directory.h"

#include <pthread.h>

#include "common/base/alloc.h"

struct directory {
    const struct redis_node *seeds;
    size_t seed_count;

    pthread_mutex_t lock; /* Over what follows. */
    struct node_list known;
    bool is_of_cluster;
    struct redis_node primary;
};

static bool is_among(const struct redis_node *node, const struct redis_node *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (node_equal(node, &nodes[i])) return true;
    return false;
}

void node_list_add(struct node_list *list, const struct redis_node *node) {
    if (list->count < MAX_KNOWN_NODES && !is_among(node, list->nodes, list->count)) list->nodes[list->count++] = *node;
}

struct directory *directory_open(const struct redis_node *seeds, size_t count) {
    struct directory *directory = NEW(struct directory);
    directory->seeds = seeds;
    directory->seed_count = count;
    pthread_mutex_init(&directory->lock, NULL);
    for (size_t i = 0; i < count; i++) node_list_add(&directory->known, &seeds[i]);
    return directory;
}

void directory_close(struct directory *directory) {
    pthread_mutex_destroy(&directory->lock);
    free(directory);
}

void directory_list(struct directory *directory, struct node_list *list) {
    pthread_mutex_lock(&directory->lock);
    *list = directory->known;
    pthread_mutex_unlock(&directory->lock);
}

void directory_demote(struct directory *directory, const struct redis_node *node) {
    pthread_mutex_lock(&directory->lock);
    struct node_list *known = &directory->known;
    for (size_t i = 0; i + 1 < known->count; i++) {
        if (!node_equal(&known->nodes[i], node)) continue;
        known->nodes[i] = known->nodes[i + 1];
        known->nodes[i + 1] = *node;
    }
    pthread_mutex_unlock(&directory->lock);
}

void directory_learn(struct directory *directory, const struct node_list *members) {
    pthread_mutex_lock(&directory->lock);
    struct node_list *known = &directory->known;
    size_t kept = 0;
    for (size_t i = 0; i < known->count; i++) {
        struct redis_node node = known->nodes[i];
        if (is_among(&node, directory->seeds, directory->seed_count) || is_among(&node, members->nodes, members->count))
            known->nodes[kept++] = node;
    }
    known->count = kept;
    for (size_t i = 0; i < members->count; i++) node_list_add(known, &members->nodes[i]);
    directory->is_of_cluster = true;
    pthread_mutex_unlock(&directory->lock);
}

bool directory_is_of_cluster(struct directory *directory) {
    pthread_mutex_lock(&directory->lock);
    bool is_of_cluster = directory->is_of_cluster;
    pthread_mutex_unlock(&directory->lock);
    return is_of_cluster;
}

void directory_set_primary(struct directory *directory, const struct redis_node *node) {
    pthread_mutex_lock(&directory->lock);
    directory->primary = *node;
    pthread_mutex_unlock(&directory->lock);
}

bool directory_has_other_primary(struct directory *directory, const struct redis_node *node) {
    pthread_mutex_lock(&directory->lock);
    bool other = directory->primary.port != 0 && !node_equal(&directory->primary, node);
    pthread_mutex_unlock(&directory->lock);
    return other;
}
