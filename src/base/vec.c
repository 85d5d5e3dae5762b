/* Grows an array. */
#include "base/vec.h"

#include <stdint.h>
#include <string.h>

bool vec_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = *capacity + *capacity / 2;
    void *items;

    if (grown < wanted)
        grown = wanted;
    if (grown > SIZE_MAX / item_size)
        return false;
    memcpy(&items, items_pointer, sizeof items);
    items = realloc(items, grown * item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}
