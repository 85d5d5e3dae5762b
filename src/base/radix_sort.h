/* Sorts pointers by 64-bit keys, in time that follows the bits in which the keys differ. */
#ifndef BASE_RADIX_SORT_H
#define BASE_RADIX_SORT_H

#include <stddef.h>
#include <stdint.h>

struct radix_item {
    int64_t key;
    const void *value;
};

/* Equal keys keep their order. `spare` has room for as many items. Gives the one of the two that
 * holds the result. */
struct radix_item *radix_sort(struct radix_item *items, struct radix_item *spare, size_t count);

#endif
