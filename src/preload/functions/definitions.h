/* Gives each function's address the ids of its events, and defines those at first sight.
 *
 * Safe in signal handlers, and leaves errno alone. Call all but the last outside a guard. */
#ifndef PRELOAD_FUNCTIONS_DEFINITIONS_H
#define PRELOAD_FUNCTIONS_DEFINITIONS_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* Never freed, so that it can be read without a lock. The id of a begin is even, and its end's is
 * the next. */
struct known_function {
    uintptr_t address;
    struct known_function *_Atomic next; /* in its bucket */
    litl_id_t called;                    /* 0 if it is not to be recorded */
    _Atomic litl_id_t resumed;           /* 0 until it is needed */
    struct known_function *sibling;      /* in its module */
};

#define FUNCTION_BUCKETS 65536
extern struct known_function *_Atomic *function_buckets;

/* False when out of memory. */
bool definitions_start(void);

/* Functions that are neighbours in the code get neighbouring buckets. */
ALWAYS_INLINE struct known_function *_Atomic *definitions_bucket(uintptr_t address)
{
    return &function_buckets[address / 32 % FUNCTION_BUCKETS];
}

/* Null if the function is new. */
ALWAYS_INLINE struct known_function *definitions_find(uintptr_t address)
{
    struct known_function *function = *definitions_bucket(address);

    while (likely(function) && unlikely(function->address != address))
        function = function->next;
    return function;
}

/* The id of the begin, or 0 if the function is not to be recorded. */
litl_id_t definitions_id(uintptr_t address, bool is_resumed);

/* In a guard, with the loader's lock: other functions may now come to the same addresses. */
void definitions_forget_unloaded(void);

#pragma GCC visibility pop

#endif
