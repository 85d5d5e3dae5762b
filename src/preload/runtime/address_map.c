/* An address that finds no room near its place in one table goes on to the next, larger one. */
#include "config.h"

#include "preload/runtime/address_map.h"

#define PROBES 8
#define FIRST_BITS 10

struct address_slot {
    _Atomic uintptr_t address, value;
};

static struct address_slot *add_table(struct address_slot *_Atomic *place, size_t count)
{
    struct address_slot *table = runtime_pages(count * sizeof *table), *rival = NULL;

    if (!table || atomic_compare_exchange_strong(place, &rival, table))
        return table;
    runtime_free_pages(table, count * sizeof *table);
    return rival;
}

static struct address_slot *find(struct address_map *map, uintptr_t address, bool adds)
{
    uint64_t hash = address * UINT64_C(0x9e3779b97f4a7c15);

    for (unsigned i = 0, bits = FIRST_BITS; address && i < COUNT_OF(map->tables); i++, bits += 2) {
        struct address_slot *table = map->tables[i];
        size_t count = (size_t)1 << bits;

        if (!table && !(adds && (table = add_table(&map->tables[i], count))))
            return NULL;
        for (size_t probe = 0; probe < PROBES; probe++) {
            struct address_slot *slot = &table[((hash >> (64 - bits)) + probe) & (count - 1)];
            uintptr_t found = slot->address;

            if (!found && !adds)
                return NULL;
            if ((!found && atomic_compare_exchange_strong(&slot->address, &found, address)) ||
                found == address)
                return slot;
        }
    }
    return NULL;
}

void address_map_clear(struct address_map *map)
{
    for (unsigned i = 0; i < COUNT_OF(map->tables) && map->tables[i]; i++)
        for (size_t at = 0; at < (size_t)1 << (FIRST_BITS + 2 * i); at++)
            map->tables[i][at].value = 0;
}

uintptr_t address_map_get(struct address_map *map, uintptr_t address)
{
    struct address_slot *slot = find(map, address, false);

    return slot ? slot->value : 0;
}

void address_map_set(struct address_map *map, uintptr_t address, uintptr_t value)
{
    struct address_slot *slot = find(map, address, true);

    /* Mostly it is unchanged, and the line then stays in the readers' caches. */
    if (slot && slot->value != value)
        atomic_store_explicit(&slot->value, value, memory_order_release);
}
