/* Gives each ucontext its own stack of calls. A switch ends the spans of the context that is left,
 * and begins again those of the one that is resumed, so a thread's spans always nest. */
#ifndef PRELOAD_FUNCTIONS_CONTEXTS_H
#define PRELOAD_FUNCTIONS_CONTEXTS_H

#include <ucontext.h>

#include "preload/functions/calls.h"

#pragma GCC visibility push(hidden)

/* Just before the switch, from the stack pointer `sp`. With no `from`, there is no way back. */
void contexts_switch(const ucontext_t *from, const ucontext_t *to, uintptr_t sp);

void contexts_follow_link(void);

/* When a context's function returns, the C library resumes its link without any hook. */
static inline void contexts_notice_return(uintptr_t sp)
{
    if (calls.stack && unlikely(calls.stack->link) && !calls_innermost() &&
        !range_has(calls.stack->memory, sp))
        contexts_follow_link();
}

#pragma GCC visibility pop

#endif
