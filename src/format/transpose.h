/* Turns records that are all alike into columns, in one pass. */
#ifndef FORMAT_TRANSPOSE_H
#define FORMAT_TRANSPOSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From the start of one column to the next, so that all are aligned as the first is. */
static inline size_t transpose_stride(size_t count)
{
    return (count + 3) & ~(size_t)3;
}

/* Takes `count` records of `size` bytes, which 8 readable bytes follow, on a little-endian 64-bit
 * host. `columns` has a stride for each word. False if a record's code, type or size differs from
 * the first one's. */
bool transpose_records(const uint8_t *records, size_t size, size_t count, uint64_t *times,
                       uint64_t *columns);

#endif
