/* Distributes the items by one digit after another, from the lowest. */
#include "base/radix_sort.h"

#include "base/bytes.h"

/* With more places to write at, their cache lines would not all stay near. */
#define DIGIT_BITS_MAX 9

static void distribute(const struct radix_item *from, struct radix_item *to, size_t count,
                       uint64_t least, unsigned shift, unsigned bits)
{
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    size_t places[1 << DIGIT_BITS_MAX] = {0};

    for (size_t i = 0; i < count; i++)
        places[((uint64_t)from[i].key - least) >> shift & mask]++;
    for (size_t digit = 0, sum = 0; digit <= mask; digit++) {
        size_t size = places[digit];

        places[digit] = sum;
        sum += size;
    }
    for (size_t i = 0; i < count; i++)
        to[places[((uint64_t)from[i].key - least) >> shift & mask]++] = from[i];
}

struct radix_item *radix_sort(struct radix_item *items, struct radix_item *spare, size_t count)
{
    int64_t least = INT64_MAX, most = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        least = MIN(least, items[i].key);
        most = MAX(most, items[i].key);
    }
    if (least >= most)
        return items;
    unsigned bits = 64 - (unsigned)__builtin_clzll((uint64_t)most - (uint64_t)least);
    unsigned passes = (bits + DIGIT_BITS_MAX - 1) / DIGIT_BITS_MAX;

    for (unsigned shift = 0, digit_bits = (bits + passes - 1) / passes; shift < bits;
         shift += digit_bits) {
        struct radix_item *sorted = spare;

        distribute(items, sorted, count, (uint64_t)least, shift, digit_bits);
        spare = items;
        items = sorted;
    }
    return items;
}
