/* Finds how far a thread's stack reaches, by the guard page or the gap that lies below it. */
#include "config.h"

#include "alloc/own_stack.h"

#include <pthread.h>
#include <sys/auxv.h>

#include "alloc/readable.h"
#include "preload/state.h"

#define MAX_PAGES ((64 << 20) >> PAGE_BITS)

static pthread_t first_thread;
static uintptr_t first_top;

void own_stack_start(void)
{
    first_thread = pthread_self();
    first_top = getauxval(AT_RANDOM);
}

bool own_stack_has(uintptr_t address)
{
    /* The lowest page known to be in the stack, and the highest known to lie below it. */
    static THREAD_LOCAL uintptr_t lowest, below;
    /* Other threads have their descriptor at the top of their stack. */
    pthread_t thread = pthread_self();
    uintptr_t top =
        (pthread_equal(thread, first_thread) ? first_top : (uintptr_t)thread) >> PAGE_BITS;
    uintptr_t page = address >> PAGE_BITS, known = lowest ? lowest : top;

    if (top - page > MAX_PAGES || page <= below)
        return false;
    for (uintptr_t at = page; at < known; at++)
        if (!page_is_readable(at)) {
            below = at;
            return false;
        }
    lowest = MIN(known, page);
    return true;
}
