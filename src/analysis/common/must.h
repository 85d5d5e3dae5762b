/* Analysis runs only in commands, which can do nothing useful without the memory for it. */
#ifndef ANALYSIS_COMMON_MUST_H
#define ANALYSIS_COMMON_MUST_H

#include "analysis/common/arrays.h"

/* Says so, removes any half-written output, and exits with status 1. */
_Noreturn void must_give_up(void);

static inline void must(bool has_memory)
{
    if (unlikely(!has_memory))
        must_give_up();
}

/* Zeroed. */
static inline void *must_alloc(size_t count, size_t size)
{
    void *memory = array_alloc(count, size);

    must(memory);
    return memory;
}

#define must_prefer_huge_pages array_prefer_huge_pages
#define must_push(vec, ...) must(vec_push(vec, __VA_ARGS__))

#endif
