/* Keeps the events of one address in their true order across threads.
 *
 * A free is stamped before the real call and an allocation after it. A reallocation is both, and
 * is stamped after; so until then it holds its old address here, and a thread that is handed that
 * address meanwhile waits before stamping. */
#ifndef PRELOAD_MALLOC_ORDER_H
#define PRELOAD_MALLOC_ORDER_H

#include "preload/runtime/libc.h"
#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

#define ORDER_SLOTS 16384
extern _Atomic uintptr_t order_slots[ORDER_SLOTS];

/* Neighbouring blocks share a cache line, and different arenas mostly do not. */
ALWAYS_INLINE _Atomic uintptr_t *order_slot(uintptr_t address)
{
    return &order_slots[((address >> 10) + (address >> 26) * 2731) % ORDER_SLOTS];
}

void order_wait(uintptr_t address);

/* Call between getting an address and stamping it. */
ALWAYS_INLINE void order_acquire(uintptr_t address)
{
    if (HAS_THREADS &&
        unlikely(atomic_load_explicit(order_slot(address), memory_order_acquire) == address) &&
        address)
        order_wait(address);
}

/* Includes order_before_free. Returns what to pass to order_release once the event is stamped. */
_Atomic uintptr_t *order_hold(uintptr_t address);

ALWAYS_INLINE void order_release(_Atomic uintptr_t *slot)
{
    if (slot)
        atomic_store_explicit(slot, 0, memory_order_release);
}

/* Call in a forked child. */
void order_after_fork(void);

/* Changes a word from 0 to 1, unless its holder keeps it for a second. */
bool order_try_lock(_Atomic uintptr_t *lock);

/* The processor may read its counter ahead of the load that brought another thread's block. */
ALWAYS_INLINE void order_before_stamp(void)
{
    if (HAS_THREADS) {
#if defined(__x86_64__)
        __builtin_ia32_lfence();
#elif defined(__aarch64__)
        __asm__ volatile("isb" ::: "memory");
#endif
    }
}

/* For each class of addresses: 0, then the one thread that has stamped any, then ORDER_SHARED. */
#define ORDER_REGIONS 8192
#define ORDER_SHARED 1
extern _Atomic uintptr_t order_owners[ORDER_REGIONS];

ALWAYS_INLINE _Atomic uintptr_t *order_owner(uintptr_t address)
{
    return &order_owners[(address >> 20) % ORDER_REGIONS];
}

/* A thread waits for nothing at addresses that are its alone, as those of its arena mostly are.
 * Relaxed: another thread changes the owner before the block can come from there to here. */
ALWAYS_INLINE bool order_is_own(uintptr_t address)
{
    return !HAS_THREADS || atomic_load_explicit(order_owner(address), memory_order_relaxed) ==
                               (uintptr_t)&litl_self_;
}

void order_claim(_Atomic uintptr_t *owner);

ALWAYS_INLINE void order_share(uintptr_t address)
{
    if (unlikely(atomic_load_explicit(order_owner(address), memory_order_relaxed) != ORDER_SHARED))
        order_claim(order_owner(address));
}

/* These stand for order_before_stamp, whose wait costs as much as the stamp. The second stands for
 * order_acquire too. */
ALWAYS_INLINE void order_before_free(uintptr_t address)
{
    if (!order_is_own(address)) {
        order_share(address);
        order_before_stamp();
    }
}

ALWAYS_INLINE void order_before_allocation(uintptr_t address)
{
    if (!order_is_own(address)) {
        order_share(address);
        order_acquire(address);
        order_before_stamp();
    }
}

#pragma GCC visibility pop

#endif
