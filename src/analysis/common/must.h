/* Analysis runs only in commands, which can do nothing useful without the memory for it. */
#ifndef ANALYSIS_COMMON_MUST_H
#define ANALYSIS_COMMON_MUST_H

#include <stdbool.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/vec.h"

/* Says so, removes any half-written output, and exits with status 1. */
_Noreturn void must_give_up(void);

/* If set, it is called before the command ends in that way. */
extern void (*must_clean_up)(void);

static inline void must(bool has_memory)
{
    if (unlikely(!has_memory))
        must_give_up();
}

/* Zeroed. */
static inline void *must_alloc(size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), size);

    must(memory);
    return memory;
}

/* Asks for huge pages under a block from malloc, if it is large. They save faults and TLB misses.
 */
void must_prefer_huge_pages(void *block);

#define must_push(vec, ...) must(vec_push(vec, __VA_ARGS__))

#define vec_sort(vec, compare)                                                                    \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare) \
                  : (void)0)

/* For qsort, to put the larger first. */
static inline int larger_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

#endif
