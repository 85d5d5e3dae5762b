/* Keeps the newest entries in memory and the rest on disk. */
#include "config.h"

#include "read/catalog.h"

#include <stdlib.h>
#include <unistd.h>

#include "read/source.h"

#define SPILL_ENTRIES 8192

static off_t place_of(uint64_t number)
{
    return (off_t)((number - 1) * sizeof(struct catalog_entry));
}

/* If this fails, the entries stay in memory. */
static void spill(struct catalog *catalog)
{
    if (source_spill(&catalog->has_file, &catalog->fd, (uint64_t)place_of(catalog->spilled + 1),
                     catalog->recent.items, catalog->recent.count * sizeof(struct catalog_entry))) {
        catalog->spilled += catalog->recent.count;
        catalog->recent.count = 0;
    }
}

uint64_t catalog_add(struct catalog *catalog, uint64_t previous, const struct catalog_entry *entry)
{
    if (catalog->recent.count == SPILL_ENTRIES)
        spill(catalog);
    if (!vec_push(&catalog->recent, *entry))
        return 0;
    uint64_t number = catalog->spilled + catalog->recent.count;
    if (previous > catalog->spilled)
        catalog->recent.items[previous - catalog->spilled - 1].next = number;
    else if (previous &&
             pwrite(catalog->fd, &number, sizeof number, place_of(previous)) != sizeof number)
        return 0;
    return number;
}

bool catalog_get(const struct catalog *catalog, uint64_t number, struct catalog_entry *entry)
{
    if (number <= catalog->spilled)
        return pread(catalog->fd, entry, sizeof *entry, place_of(number)) == sizeof *entry;
    *entry = catalog->recent.items[number - catalog->spilled - 1];
    return true;
}

void catalog_free(struct catalog *catalog)
{
    if (catalog->has_file)
        close(catalog->fd);
    free(catalog->recent.items);
}
