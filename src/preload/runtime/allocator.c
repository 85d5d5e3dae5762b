/* Finds the next allocator. */
#include "config.h"

#include "preload/runtime/allocator.h"

#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"

struct allocator allocator;
THREAD_LOCAL bool allocator_is_passing_on;

static size_t (*next_usable_size)(void *);

/* tcmalloc's allocates on its first call. */
static size_t usable_size_unrecorded(void *block)
{
    size_t size;

    PASS_ON(size = next_usable_size(block));
    return size;
}

#define RESOLVE(name) (*(void **)&allocator.next.name = lookup_next(#name))

/* The module of the next malloc; or, if that is the C library, of a wrapper of any other of them.
 * Only blocks from the module of malloc_usable_size can be given to that. */
static void find_allocator(void)
{
    const uintptr_t others[] = {
        (uintptr_t)allocator.next.free,           (uintptr_t)allocator.next.calloc,
        (uintptr_t)allocator.next.realloc,        (uintptr_t)allocator.next.memalign,
        (uintptr_t)allocator.next.aligned_alloc,  (uintptr_t)allocator.next.valloc,
        (uintptr_t)allocator.next.posix_memalign, (uintptr_t)allocator.next.pvalloc};
    struct range home = lookup_range_of((uintptr_t)allocator.next.malloc);
    bool is_libc = range_has(home, (uintptr_t)lookup_next("getauxval"));

    if (!range_has(home, (uintptr_t)allocator.next.malloc_usable_size))
        allocator.next.malloc_usable_size = NULL;
    if (LIBC_ALLOCATOR_CALLS_HOOKS || !is_libc)
        allocator.code = home;
    for (size_t i = 0; is_libc && i < COUNT_OF(others); i++)
        if (others[i] && !range_has(home, others[i])) {
            allocator.code = lookup_range_of(others[i]);
            if (others[i] != (uintptr_t)allocator.next.free)
                allocator.next.malloc_usable_size = NULL;
        }
    if (allocator.code.size && (next_usable_size = allocator.next.malloc_usable_size))
        allocator.next.malloc_usable_size = usable_size_unrecorded;
}

void allocator_resolve(void)
{
    RESOLVE(malloc), RESOLVE(calloc), RESOLVE(realloc), RESOLVE(free);
    RESOLVE(posix_memalign), RESOLVE(aligned_alloc), RESOLVE(memalign);
    RESOLVE(valloc), RESOLVE(pvalloc), RESOLVE(malloc_usable_size);
    find_allocator();
    allocator.has_earlier_malloc =
        lookup_module_before_us("malloc") || lookup_module_before_us("free");
}
