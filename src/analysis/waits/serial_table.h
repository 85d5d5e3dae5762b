/* A table for keys that count up from a few bases and are soon removed, as those of collective
 * calls are. Such a key has a slot by its low bits, and only those that collide are hashed. */
#ifndef ANALYSIS_WAITS_SERIAL_TABLE_H
#define ANALYSIS_WAITS_SERIAL_TABLE_H

#include "base/bytes.h"
#include "base/table.h"

#define SERIAL_SLOTS 2048

/* A zeroed one is empty; free `collided`. Values are not null. */
struct serial_table {
    struct table collided;
    struct table_slot slots[SERIAL_SLOTS];
};

static inline void *serial_table_get(const struct serial_table *table, uint64_t key)
{
    const struct table_slot *slot = &table->slots[key % SERIAL_SLOTS];

    if (likely(slot->key == key && slot->value))
        return slot->value;
    return table->collided.count ? table_get(&table->collided, key) : NULL;
}

/* For a key that it does not have. False when out of memory. */
static inline bool serial_table_add(struct serial_table *table, uint64_t key, void *value)
{
    struct table_slot *slot = &table->slots[key % SERIAL_SLOTS];

    if (unlikely(slot->value))
        return table_put(&table->collided, key, value);
    *slot = (struct table_slot){key, value};
    return true;
}

static inline void serial_table_remove(struct serial_table *table, uint64_t key)
{
    struct table_slot *slot = &table->slots[key % SERIAL_SLOTS];

    if (likely(slot->key == key && slot->value))
        slot->value = NULL;
    else
        table_remove(&table->collided, key);
}

#endif
