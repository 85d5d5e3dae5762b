/* Waits for another thread's reallocation, but never for long: that thread may be stopped. */
#include "config.h"

#include "preload/malloc/order.h"

#include <sched.h>
#include <time.h>

_Atomic uintptr_t order_slots[ORDER_SLOTS], order_owners[ORDER_REGIONS];

static atomic_bool is_used;

/* False if patience ran out. */
static bool waits_out(_Atomic uintptr_t *slot, uintptr_t address)
{
    const long patience_ms = 1000;
    struct timespec start, now;

    for (unsigned spins = 0; spins < 2000; spins++)
        if (*slot != address)
            return true;
    clock_gettime(CLOCK_MONOTONIC, &start);
    while (*slot == address) {
        sched_yield();
        clock_gettime(CLOCK_MONOTONIC, &now);
        if ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 >
            patience_ms)
            return false;
    }
    return true;
}

static void wait_while(_Atomic uintptr_t *slot, uintptr_t address)
{
    if (!waits_out(slot, address))
        atomic_compare_exchange_strong(slot, &address, 0);
}

bool order_try_lock(_Atomic uintptr_t *lock)
{
    for (uintptr_t seen = 0; !atomic_compare_exchange_strong(lock, &seen, 1); seen = 0)
        if (!waits_out(lock, seen))
            return false;
    return true;
}

void order_wait(uintptr_t address)
{
    wait_while(order_slot(address), address);
}

_Atomic uintptr_t *order_hold(uintptr_t address)
{
    _Atomic uintptr_t *slot = order_slot(address);

    if (!HAS_THREADS || !address)
        return NULL;
    if (!atomic_load_explicit(&is_used, memory_order_relaxed))
        is_used = true;
    for (uintptr_t seen = 0; !atomic_compare_exchange_strong(slot, &seen, address); seen = 0)
        wait_while(slot, seen);
    order_before_free(address);
    return slot;
}

void order_claim(_Atomic uintptr_t *owner)
{
    uintptr_t nobody = 0;

    if (!atomic_compare_exchange_strong(owner, &nobody, (uintptr_t)&litl_self_))
        *owner = ORDER_SHARED;
}

/* The threads that held slots do not exist in a child. */
void order_after_fork(void)
{
    for (size_t i = 0; is_used && i < ORDER_SLOTS; i++)
        if (atomic_load_explicit(&order_slots[i], memory_order_relaxed))
            order_slots[i] = 0;
}
