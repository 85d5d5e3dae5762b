/* The hash table: 64-bit keys to pointers that are not null. A zeroed one is empty. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t key;
    void *value; /* null in an empty slot */
};

struct table {
    struct table_slot *slots;
    size_t capacity, count;
};

void *table_get(const struct table *table, uint64_t key);

/* Starts to fetch the memory that table_get will need. */
void table_prefetch(const struct table *table, uint64_t key);

/* Adds or replaces. False when out of memory. */
bool table_put(struct table *table, uint64_t key, void *value);

/* Adds a zeroed block of `size` bytes, for table_free to free, under a key that it does not have.
 * Null when out of memory. */
void *table_add(struct table *table, uint64_t key, size_t size);

/* Gives the value that it took out, or null. */
void *table_remove(struct table *table, uint64_t key);

/* Calls `free_value` on each value, unless it is null. */
void table_free(struct table *table, void (*free_value)(void *));

#endif
