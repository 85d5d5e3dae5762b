/* Finds how far a thread's stack reaches. The first thread's has a gap below it. Another's may
 * adjoin any memory, and only the C library knows where it ends. */
#include "config.h"

#include "preload/unwind/own_stack.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "base/thread_id.h"
#include "preload/unwind/readable.h"

#define LARGEST_STACK ((uintptr_t)1 << (sizeof(void *) == 8 ? 36 : 26))
#define DESCRIPTOR_BYTES 2048
#define SMALLEST_STACK (16 << 10)
#define MOST_ABOVE_DESCRIPTOR (1 << 20)

/* Side by side, since each unmapping looks at all. */
struct block {
    struct block *_Atomic next;
    atomic_uint taken; /* may pass the number that there are */
    struct own_stack stacks[255];
};

static struct block first_block;
static pthread_t first_thread;
static struct range first_stack;

/* The kernel keeps other mappings out of the room that the limit promises. */
void own_stack_start(void)
{
    uintptr_t top = getauxval(AT_RANDOM);
    struct rlimit limit;

    first_thread = pthread_self();
    if (!getrlimit(RLIMIT_STACK, &limit))
        first_stack.size = (uintptr_t)MIN(limit.rlim_cur, MIN(top, LARGEST_STACK));
    first_stack.start = top - first_stack.size;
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

struct own_stack *own_stack_new(void)
{
    for (struct block *block = &first_block;; block = block->next) {
        unsigned index = block->taken++;
        struct block *none = NULL, *added;

        if (index < COUNT_OF(block->stacks))
            return &block->stacks[index];
        if (block->next)
            continue;
        if (!(added = runtime_pages(sizeof *added)))
            return NULL;
        if (!atomic_compare_exchange_strong(&block->next, &none, added))
            runtime_free_pages(added, sizeof *added);
    }
}

void own_stack_find(struct own_stack *stack)
{
    pthread_t thread = pthread_self();
    bool is_first =
        runtime.is_late ? thread_id() == (uint32_t)getpid() : pthread_equal(thread, first_thread);

    stack->top = 0;
    stack->bottom = is_first ? first_stack.start : find_bottom((uintptr_t)thread);
    stack->top = is_first ? first_stack.start + first_stack.size : (uintptr_t)thread;
}

bool own_stack_remove(struct range range)
{
    uintptr_t end = range.start + MIN(range.size, UINTPTR_MAX - range.start);
    bool overlaps = false;

    for (struct block *block = &first_block; block; block = block->next)
        for (size_t i = MIN(block->taken, COUNT_OF(block->stacks)); i--;) {
            struct own_stack *stack = &block->stacks[i];
            uintptr_t bottom = stack->bottom, top = stack->top;

            while (bottom < MIN(end, top) && range.start < top) {
                overlaps = true;
                if (atomic_compare_exchange_weak(&stack->bottom, &bottom, MIN(end, top)))
                    break;
            }
        }
    return overlaps;
}
