/* Tells a thread's own stack, which lasts as long as the thread, from those of fibres.
 *
 * All of this is safe in signal handlers. */
#ifndef PRELOAD_UNWIND_OWN_STACK_H
#define PRELOAD_UNWIND_OWN_STACK_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* The part of a stack above anything that the program has unmapped or protected in it. */
struct own_stack {
    _Atomic uintptr_t bottom, top;
};

/* Call on the first thread, unless the runtime was loaded late. */
void own_stack_start(void);

/* Gives an empty one that is never freed, or null when out of memory. */
struct own_stack *own_stack_new(void);

/* Makes it the calling thread's. */
void own_stack_find(struct own_stack *stack);

/* Takes a range, and all below it, out of every stack that it overlaps. False if there is none. */
bool own_stack_remove(struct range range);

/* `stack` may be null. */
static inline bool own_stack_has(const struct own_stack *stack, uintptr_t address)
{
    return stack && address >= atomic_load_explicit(&stack->bottom, memory_order_relaxed) &&
           address < atomic_load_explicit(&stack->top, memory_order_relaxed);
}

#pragma GCC visibility pop

#endif
