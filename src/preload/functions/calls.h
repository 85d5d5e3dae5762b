/* Each thread's stack of instrumented calls, and the spans that mirror it.
 *
 * A signal handler may run between any two stores, and may leave by siglongjmp. So entries never
 * move, and one that is not in use has no stack pointer and no span. */
#ifndef PRELOAD_FUNCTIONS_CALLS_H
#define PRELOAD_FUNCTIONS_CALLS_H

#include "preload/runtime/hooks.h"

#pragma GCC visibility push(hidden)

struct call {
    struct call *below, *above; /* the lowest entry is no call, and has nothing below */
    uintptr_t address;          /* of the function */
    uintptr_t sp, pc;           /* where it called the hook; an inlined one shares its host's sp */

    uint8_t *record; /* its latest event, in the buffer */
    uint64_t time;   /* of that */
    litl_id_t end;   /* 0 unless its span is open */
    /* What a pause has left undone: this call's begin, or the end of an earlier one's span. */
    uint32_t is_owed_begin : 1, owed_end : 31;
};

/* The first entries of one context. */
struct call_stack {
    struct call *top; /* while it is suspended */
    struct call_stack *next;
    const void *saved_in, *link; /* ucontext_t, never read; the second is resumed at its end */
    struct range memory;         /* of the machine's stack, if it has a link */
    struct call calls[];
};

extern THREAD_LOCAL struct thread_calls {
    struct call *top;        /* null until there is a stack */
    struct call *committing; /* whose `record` is written, while its `end` may be out of date */
    struct call_stack *stack;
    struct call *owing;     /* the highest entry with an `owed_end` */
    unsigned unpushed;      /* calls above the top, for which there was no memory */
    bool is_behind;         /* something is owed or unpushed */
    bool awaits_resumption; /* it has recorded nothing since it fell behind in a pause */
} calls;

extern atomic_bool calls_are_traced;

/* Once, before any other. False on failure. */
bool calls_start(void);

/* The wrappers' halves of the compiler's two hooks. */
void calls_enter(void *function, void *call_site);
void calls_exit(void *function, void *call_site);
extern struct hook function_hooks[];
enum { HOOK_ENTER, HOOK_EXIT };

/* False inside the recorder, whose own calls are not followed. Nothing below is for there. */
ALWAYS_INLINE bool calls_are_followed(void)
{
    return likely(litl_self_.busy != GUARD_BUSY);
}

/* The innermost call; null if there is none. */
static inline struct call *calls_innermost(void)
{
    return calls.top && calls.top->below ? calls.top : NULL;
}

/* Takes the innermost call off, and ends its span. */
void calls_pop(void);
void calls_pop_all(void);

/* The first ends the spans and keeps the calls. The second begins them again. */
void calls_suspend(void);
void calls_resume(void);

/* Ends the spans for good, and keeps the calls until they return. */
void calls_end_spans_above(const struct call *lowest);

/* In a new process, where no span has begun. */
void calls_after_fork(void);

/* Makes a stack the thread's, and gives the one that it had. Either may be null. */
struct call_stack *calls_switch(struct call_stack *stack);

/* For calls_start. False on failure. */
bool call_stack_start(void);

/* The entry above the thread's top, which may take more memory. Null if there is none. */
struct call *call_stack_next_entry(void);

/* Null when out of memory. The second takes null too. */
struct call_stack *call_stack_new(void);
void call_stack_free(struct call_stack *stack);

#pragma GCC visibility pop

#endif
