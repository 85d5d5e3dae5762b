/* Moves blocks to a temporary file, and reads them back. */
#include "config.h"

#include "read/shelf.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "read/source.h"

struct shelved shelf_put(struct shelf *shelf, uint8_t *bytes, size_t size, size_t budget)
{
    struct shelved item = {bytes, shelf->in_file, size};

    if (shelf->in_memory + size > budget &&
        source_spill(&shelf->has_file, &shelf->fd, shelf->in_file, bytes, size)) {
        shelf->in_file += size;
        free(bytes);
        item.bytes = NULL;
    } else {
        shelf->in_memory += size;
    }
    return item;
}

bool shelf_get(const struct shelf *shelf, const struct shelved *item, uint8_t *to)
{
    if (!item->bytes)
        return pread(shelf->fd, to, item->size, (off_t)item->offset) == (ssize_t)item->size;
    memcpy(to, item->bytes, item->size);
    return true;
}

void shelf_free(struct shelf *shelf)
{
    if (shelf->has_file)
        close(shelf->fd);
}
