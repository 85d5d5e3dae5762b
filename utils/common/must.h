/* The command ends when memory runs out: it can do nothing useful without. */
#ifndef UTILS_COMMON_MUST_H
#define UTILS_COMMON_MUST_H

#include "analysis/common/arrays.h"

/* Called first, unless it is null. */
extern void (*must_before_giving_up)(void);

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

#define must_push(vec, ...) must(vec_push(vec, __VA_ARGS__))

#endif
