/* Finds how far a thread's stack reaches. The first thread's has a gap below it. Another's may
 * adjoin any memory, and only the C library knows where it ends. */
#include "config.h"

#include "alloc/own_stack.h"

#include <pthread.h>
#include <sys/auxv.h>

#include "alloc/readable.h"
#include "preload/state.h"

#define MAX_PAGES ((64 << 20) >> PAGE_BITS)
#define DESCRIPTOR_BYTES 2048
#define SMALLEST_STACK (16 << 10)
#define MOST_ABOVE_DESCRIPTOR (1 << 20)

static pthread_t first_thread;
static uintptr_t first_top;

void own_stack_start(void)
{
    first_thread = pthread_self();
    first_top = getauxval(AT_RANDOM);
}

/* pthread_getattr_np locks and allocates. But the descriptor lies near the top of the thread's
 * block of memory, and both glibc and musl keep that block's start and size in it, side by side.
 * If they are not found, the stack counts as empty. */
static uintptr_t find_bottom(uintptr_t descriptor)
{
    for (uintptr_t at = descriptor; at < descriptor + DESCRIPTOR_BYTES; at += sizeof at) {
        const uintptr_t *pair = (const uintptr_t *)at;
        uintptr_t page = (uintptr_t)(pair + 1) >> PAGE_BITS;

        if (page != at >> PAGE_BITS && !page_is_readable(page))
            break;
        uintptr_t start = pair[0], size = pair[1];
        if (start < descriptor && size >= SMALLEST_STACK && size < start &&
            start + size - descriptor - 1 < MOST_ABOVE_DESCRIPTOR)
            return start;
    }
    return descriptor;
}

bool own_stack_has(uintptr_t address)
{
    /* The lowest page known to be in the stack, and the highest known not to lie wholly in it. */
    static THREAD_LOCAL uintptr_t lowest, below;
    pthread_t thread = pthread_self();
    bool is_first = pthread_equal(thread, first_thread);
    uintptr_t top = (is_first ? first_top : (uintptr_t)thread) >> PAGE_BITS;
    uintptr_t page = address >> PAGE_BITS, known = lowest ? lowest : top;

    if (!is_first && !below)
        below = (find_bottom((uintptr_t)thread) - 1) >> PAGE_BITS;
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
