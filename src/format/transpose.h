/* Turns records that are all alike into columns, in one pass. */
#ifndef FORMAT_TRANSPOSE_H
#define FORMAT_TRANSPOSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From the start of one column to the next, so that all are aligned as the first is. */
static inline size_t transpose_stride(size_t count)
{
    return (count + 7) & ~(size_t)7;
}

struct transposal {
    const uint8_t *records;
    size_t size, count, head_size, words, stride;
    uint64_t head, head_mask; /* the code, type and size, which follow the time */
    uint64_t last_mask;       /* the last word may be a part of one */
    uint64_t *times, *columns;
};

/* Takes `count` records of `size` bytes, which 8 readable bytes follow, on a little-endian 64-bit
 * host. `head_size` of them are a head. `columns` has a stride for each word. */
struct transposal transpose_plan(const uint8_t *records, size_t size, size_t head_size,
                                 size_t count, uint64_t *times, uint64_t *columns);

/* Does the records from number `from` up to `to`. False if the code, type or size of one differs
 * from the very first one's. */
bool transpose_records(const struct transposal *job, size_t from, size_t to);

#endif
