/* The allocator that the program would call without us, and how one tracer watches the blocks
 * that another hooks. */
#ifndef PRELOAD_RUNTIME_ALLOCATOR_H
#define PRELOAD_RUNTIME_ALLOCATOR_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

struct block_observer {
    /* A new block, of which realloc has filled the first `kept` bytes. */
    void (*after_allocation)(void *block, size_t kept, size_t size);
    /* From before a realloc or mremap until its event, the contents are not where the events say.
     */
    void (*begin_move)(void);
    void (*end_move)(void);
    /* Null unless it follows the heap's usable bytes. It hears of a rise after its event and of a
     * fall before it, outside any move. The program may have no other pointer to `block`. */
    void (*resize)(ptrdiff_t change, const void *block, const struct caller *caller);
};

extern struct allocator {
    bool is_traced;          /* a tracer records its blocks; a call may miss a change just made */
    bool has_operators;      /* a library loaded with the program has operator new */
    bool has_earlier_malloc; /* the program, or a library before us, has malloc or free */
    const struct block_observer *_Atomic observer;
    struct range code; /* empty if it is the C library's */
    struct {
        void *(*malloc)(size_t);
        void *(*calloc)(size_t, size_t);
        void *(*realloc)(void *, size_t);
        void *(*reallocarray)(void *, size_t, size_t); /* null if realloc will do */
        void (*free)(void *);
        int (*posix_memalign)(void **, size_t, size_t);
        void *(*aligned_alloc)(size_t, size_t);
        void *(*memalign)(size_t, size_t);
        void *(*valloc)(size_t);
        void *(*pvalloc)(size_t);
        size_t (*malloc_usable_size)(void *); /* null if the allocator has none */
    } next;
} allocator;

/* Does not allocate. */
void allocator_resolve(void);

/* Usually null. A move must end with the observer that it began with. Relaxed: it is a constant. */
ALWAYS_INLINE const struct block_observer *allocator_observer(void)
{
    return atomic_load_explicit(&allocator.observer, memory_order_relaxed);
}

/* Set while another allocator than the C library's runs: what it calls for itself is not recorded.
 */
extern THREAD_LOCAL bool allocator_is_passing_on;

#define PASS_ON(statement)                             \
    do {                                               \
        bool was_passing_on = allocator_is_passing_on; \
        allocator_is_passing_on = allocator.code.size; \
        atomic_signal_fence(memory_order_seq_cst);     \
        statement;                                     \
        atomic_signal_fence(memory_order_seq_cst);     \
        allocator_is_passing_on = was_passing_on;      \
    } while (0)

#pragma GCC visibility pop

#endif
