/* The functions that allocate or map, by name, and where each has its arguments. */
#ifndef PRELOAD_RUNTIME_FUNCTIONS_H
#define PRELOAD_RUNTIME_FUNCTIONS_H

#include "preload/runtime/dynamic.h"
#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

enum function_kind {
    FUNCTION_NONE,
    FUNCTION_UNSUPPORTED, /* it allocates or frees in a way that no event describes */
    FUNCTION_ALLOCATE,
    FUNCTION_ALLOCATE_INTO, /* as posix_memalign */
    FUNCTION_REALLOCATE,
    FUNCTION_RESIZE, /* in place, giving the new size */
    FUNCTION_FREE,
    FUNCTION_NEW, /* it may throw */
    FUNCTION_DELETE,
    FUNCTION_MMAP, /* the rest belong to the heap "mmap" */
    FUNCTION_MUNMAP,
    FUNCTION_MREMAP,
    FUNCTION_SHMAT,
    FUNCTION_SHMDT,
    FUNCTION_SBRK,
    FUNCTION_BRK
};

/* Arguments are numbered from 1; 0 means that there is none. */
struct function {
    uint8_t kind, block, size, count;
    uint8_t prefix;  /* the length of an allocator's own, such as "tc_" */
    bool is_private; /* we do not export it, or a program would think that it had that allocator */
};

struct function function_named(const char *name);

/* Any library may have a tc_free. This tells whether the one that defines it is the allocator. */
bool function_is_allocators(const struct dynamic *module, const char *name,
                            struct function function);

static inline bool function_maps(struct function function)
{
    return function.kind >= FUNCTION_MMAP;
}

/* Every one of them takes only words, and at most this many. */
#if __SIZEOF_POINTER__ == 8
#define EACH_WORD(word) word(0), word(1), word(2), word(3), word(4), word(5)
#define CALL_WORDS 6
#else
#define EACH_WORD(word) word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7)
#define CALL_WORDS 8
#endif
#define WORD_PARAMETER(n) uintptr_t word##n
#define WORD_ARGUMENT(n) word##n
#define WORD_OF_CALL(n) call->words[n]

typedef uintptr_t any_fn(uintptr_t, ...);

struct call {
    any_fn *target;
    uintptr_t words[CALL_WORDS];
    uintptr_t system_call; /* if not 0, the target is syscall() and this its first argument */
};

static inline uintptr_t call_make(const struct call *call)
{
    return call->system_call ? call->target(call->system_call, EACH_WORD(WORD_OF_CALL))
                             : call->target(EACH_WORD(WORD_OF_CALL));
}

#pragma GCC visibility pop

#endif
