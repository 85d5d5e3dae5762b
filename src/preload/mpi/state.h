/* What all of the tracer's tables share: a lock, and memory that the trace does not show. */
#ifndef PRELOAD_MPI_STATE_H
#define PRELOAD_MPI_STATE_H

#include "format/mpi_events.h"
#include "preload/mpi/calls.h"
#include "preload/runtime/events.h"

#pragma GCC visibility push(hidden)

/* Below MPI_THREAD_MULTIPLE, the program keeps its threads' calls apart. */
extern bool tables_are_shared;
extern atomic_bool tables_are_locked;

__attribute__((cold)) void tables_await_lock(void);

/* Never call MPI with the lock: its own may be held by a thread that waits for ours in a callback.
 */
ALWAYS_INLINE void tables_lock(void)
{
    if (unlikely(tables_are_shared) &&
        atomic_exchange_explicit(&tables_are_locked, true, memory_order_acquire))
        tables_await_lock();
}

ALWAYS_INLINE void tables_unlock(void)
{
    atomic_store_explicit(&tables_are_locked, false, memory_order_release);
}

/* Hides the rest of a block from the other tracers. */
struct hidden {
    struct guard guard;
    bool is_entered;
};

static inline void hidden_leave(const struct hidden *hidden)
{
    if (hidden->is_entered)
        recorder.guard_leave(&hidden->guard);
}

#define HIDE_FROM_TRACE()                                        \
    struct hidden hidden __attribute__((cleanup(hidden_leave))); \
    hidden.is_entered = recorder.guard_enter(&hidden.guard)

/* Zeroed. On failure it gives null, and marks the trace as incomplete. */
void *tables_allocate(size_t size);
void tables_free(void *memory);

/* A handle is an int or a pointer. */
ALWAYS_INLINE size_t handle_hash(uintptr_t handle)
{
    return (size_t)((uint64_t)handle * 0x9e3779b97f4a7c15u >> 40);
}

/* The kinds of MPICH's handles. */
enum handle_kind { HANDLE_COMM = 1, HANDLE_GROUP = 2, HANDLE_DATATYPE = 3, HANDLE_WINDOW = 8 };

/* Whether MPI may be asked about a handle that is not the null one. An error in our question would
 * go to another handler than the one in the program's call, and may be fatal there. */
static inline bool handle_is_plausible(uintptr_t handle, enum handle_kind kind)
{
#ifdef MPICH_NUMVERSION
    return (uint32_t)handle >> 30 && (handle >> 26 & 15) == kind;
#else
    (void)kind;
    return handle != 0;
#endif
}

#pragma GCC visibility pop

#endif
