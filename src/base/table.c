/* Open addressing with linear probing. */
#include "base/table.h"

#include <stdlib.h>

static size_t first_place(const struct table *table, uint64_t key)
{
    uint64_t hash = key * 0x9e3779b97f4a7c15u;

    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93u;
    return (size_t)(hash >> 32) & (table->capacity - 1);
}

static struct table_slot *find_slot(const struct table *table, uint64_t key)
{
    for (size_t at = first_place(table, key);; at = (at + 1) & (table->capacity - 1))
        if (!table->slots[at].value || table->slots[at].key == key)
            return &table->slots[at];
}

void *table_get(const struct table *table, uint64_t key)
{
    return table->count ? find_slot(table, key)->value : NULL;
}

void table_prefetch(const struct table *table, uint64_t key)
{
    if (table->count)
        __builtin_prefetch(&table->slots[first_place(table, key)]);
}

static bool grow(struct table *table)
{
    struct table grown = {.capacity = table->capacity ? table->capacity * 2 : 4,
                          .count = table->count};

    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].value)
            *find_slot(&grown, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = grown;
    return true;
}

bool table_put(struct table *table, uint64_t key, void *value)
{
    if (table->count * 2 >= table->capacity && !grow(table))
        return false;
    struct table_slot *slot = find_slot(table, key);
    table->count += !slot->value;
    *slot = (struct table_slot){key, value};
    return true;
}

void *table_add(struct table *table, uint64_t key, size_t size)
{
    void *value = calloc(1, size);

    if (value && table_put(table, key, value))
        return value;
    free(value);
    return NULL;
}

void *table_remove(struct table *table, uint64_t key)
{
    struct table_slot *slot = table->count ? find_slot(table, key) : NULL;
    void *value = slot ? slot->value : NULL;

    if (!value)
        return NULL;
    slot->value = NULL;
    table->count--;
    /* A search for one of the entries that follow must not stop at the hole. */
    for (size_t at = (size_t)(slot - table->slots);
         (slot = &table->slots[++at & (table->capacity - 1)])->value;) {
        struct table_slot moved = *slot;

        slot->value = NULL;
        *find_slot(table, moved.key) = moved;
    }
    return value;
}

void table_free(struct table *table, void (*free_value)(void *))
{
    for (size_t i = 0; free_value && i < table->capacity; i++)
        if (table->slots[i].value)
            free_value(table->slots[i].value);
    free(table->slots);
    *table = (struct table){0};
}
