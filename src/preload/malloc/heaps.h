/* The state of the malloc tracer, which records the heaps "malloc" and "mmap". */
#ifndef PRELOAD_MALLOC_HEAPS_H
#define PRELOAD_MALLOC_HEAPS_H

#include "preload/runtime/allocator.h"
#include "preload/runtime/module_map.h"

#pragma GCC visibility push(hidden)

/* The short paths are for the C library's allocator, which never calls back. A call that reads
 * these as they change is right on either path. */
extern struct heaps {
    bool is_sampled;
    bool quick;                 /* a call that sampling skips may go straight on */
    struct range quick_callers; /* if so, all addresses but the loader's */
    struct range plain_callers; /* the same when every block is recorded */
    struct range idle_callers;  /* the same while the tracer is stopped */
    litl_id_t malloc, mmap;
} heaps;

/* Counts the allocations that take no short path, to tell whether a function made one. */
extern THREAD_LOCAL unsigned heaps_slow_calls;

/* Whether the tracer runs, and a call is the program's: not the recorder's or the allocator's. */
ALWAYS_INLINE bool heaps_want_call(void)
{
    return likely(allocator.is_traced && litl_self_.busy != GUARD_BUSY && !allocator_is_passing_on);
}

ALWAYS_INLINE void heaps_watch_loader(const struct caller *caller)
{
    if (unlikely(range_has(runtime.loader, caller->pc)))
        modules_notice_loader();
}

/* For any other call. The module map needs its cue while the tracer is stopped, too. */
void heaps_skip_call(uintptr_t caller);

/* From now on a hook may be called from within another, which the short paths do not test for. */
void heaps_expect_nested_calls(void);

/* Opens or closes the short paths, after a change in what they must leave to the long ones. */
void heaps_choose_paths(void);

/* Finds the next operators new and delete. */
void operators_resolve(void);

/* Leaves their work to the C++ runtime's operators, since its malloc may not be our next one. */
void operators_pass_all_on(void);

struct route;
void routed_calls_claim(struct route *route);

#pragma GCC visibility pop

#endif
