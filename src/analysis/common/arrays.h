/* Allocating and sorting the arrays of an analysis. */
#ifndef ANALYSIS_COMMON_ARRAYS_H
#define ANALYSIS_COMMON_ARRAYS_H

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/pages.h"
#include "base/vec.h"

/* Zeroed. Null only when out of memory, even for a count of 0. */
static inline void *array_alloc(size_t count, size_t size)
{
    return calloc(MAX(count, 1), size);
}

/* Asks for huge pages under a large block from malloc, to save faults and TLB misses. It takes all
 * of the block's pages: realloc could not move a mapping that the advice had split. */
static inline void array_prefer_huge_pages(void *block)
{
    size_t size = malloc_usable_size(block);
    size_t lead = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);

    if (size >= 2 << 20)
        pages_prefer_huge((char *)block - lead, lead + size);
}

/* For qsort, to put the larger first. */
static inline int larger_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

#endif
