/* The malloc family, recorded and passed on to the next allocator. */
#include "config.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "alloc/libc.h"
#include "alloc/modules.h"
#include "alloc/order.h"
#include "alloc/sample.h"
#include "alloc/stack.h"
#include "snapshot/snapshot.h"

/* dlsym may allocate before there is anything to pass the call on to. */
static _Alignas(16) char early[8192];
static size_t early_used;

static void *early_alloc(size_t size)
{
    if (size >= sizeof early || round_up(size + 1, 16) > sizeof early - early_used)
        return NULL;
    early_used += round_up(size + 1, 16);
    /* This keeps the block from the quick path of free, which would pass it on. */
    *sample_filter_of(early + early_used - round_up(size + 1, 16)) = UINT16_MAX;
    return early + early_used - round_up(size + 1, 16);
}

static bool is_early(const void *block)
{
    return range_has((struct range){(uintptr_t)early, sizeof early}, (uintptr_t)block);
}

ALWAYS_INLINE void watch_loader(const struct caller *caller)
{
    if (unlikely(range_has(alloc.loader, caller->pc)))
        modules_notice_loader();
}

/* Looks at the clock after 32 allocations or 256 KiB, and at each sampled one. */
ALWAYS_INLINE void count_toward_resident(size_t size)
{
    static THREAD_LOCAL size_t bytes;

    bytes += MIN(size, 1 << 20) + (8 << 10);
    if (unlikely(bytes >= 256 << 10 || alloc.state == ALLOC_SAMPLING)) {
        bytes = 0;
        note_resident(false);
    }
}

/* `words` has room for a stack and a usable size after the `count` that end in address and size. */
ALWAYS_INLINE void put_block(enum record_type type, uint64_t *words, size_t count, void *block,
                             size_t size, const struct caller *caller)
{
    uint64_t usable =
        block && alloc.next.malloc_usable_size ? alloc.next.malloc_usable_size(block) : 0;

    words[count] = alloc.options.depth ? stack_of(caller) : STACK_NONE;
    words[count + 1] = usable;
    order_before_stamp();
    if (likely(usable == heap_usual_size(size)))
        put_words(litl_gate_now_(), alloc.heap, type, words, count + 1);
    else
        put_words(litl_gate_now_(), alloc.heap, type, words, count + 2);
}

/* Whether to record a new block. When sampling, a recorded one joins the set of those to watch. */
ALWAYS_INLINE bool wants_block(void *block, size_t size)
{
    if (likely(alloc.state == ALLOC_EXACT))
        return alloc_is_recording();
    return sample_picks(size) && alloc_is_recording() && (!block || sample_add(block));
}

ALWAYS_INLINE void put_allocation(void *block, size_t size, const struct caller *caller)
{
    uint64_t words[4] = {(uintptr_t)block, size};

    order_acquire((uintptr_t)block);
    put_block(RECORD_ALLOC, words, 2, block, size, caller);
    count_toward_resident(size);
}

ALWAYS_INLINE void after_allocation(void *block, size_t size, const struct caller *caller)
{
    if (!alloc_is_programs())
        return;
    watch_loader(caller);
    if (snapshots_on() && block)
        snapshot_clear(block, 0, size);
    if (wants_block(block, size))
        put_allocation(block, size, caller);
}

__attribute__((noinline)) void note_allocation(void *block, size_t size,
                                               const struct caller *caller)
{
    after_allocation(block, size, caller);
}

ALWAYS_INLINE void put_free(uintptr_t address, const struct caller *caller)
{
    if (unlikely(alloc.options.free_stacks && alloc.options.depth)) {
        const uint64_t words[] = {address, 0, stack_of(caller)};

        order_before_stamp();
        put_words(litl_gate_now_(), alloc.heap, RECORD_FREE, words, 3);
    } else {
        order_before_stamp();
        put_words(litl_gate_now_(), alloc.heap, RECORD_FREE, (const uint64_t[]){address}, 1);
    }
}

ALWAYS_INLINE void before_free(void *block, const struct caller *caller)
{
    if (!alloc_is_programs())
        return;
    watch_loader(caller);
    if (block && (likely(alloc.state == ALLOC_EXACT) || sample_remove(block)) &&
        alloc_is_recording())
        put_free((uintptr_t)block, caller);
}

void note_free(void *block, const struct caller *caller)
{
    before_free(block, caller);
}

#define ALLOCATE(caller, size, call)      \
    void *block;                          \
    if (!alloc_is_ready())                \
        return early_alloc(size);         \
    PASS_ON(block = (call));              \
    note_allocation(block, size, caller); \
    return block

/* A call that sampling skips goes straight on. The rest of the work is in another function, which
 * gets the caller in registers, so that this path saves none. */
#define IS_QUICK() range_has(alloc.quick_callers, (uintptr_t)__builtin_return_address(0))
#define CALLER_WORDS() (uintptr_t) __builtin_return_address(0), CALLER_FRAME(), CALLER_FP()
#define CALLER_PARAMETERS uintptr_t pc, uintptr_t sp, uintptr_t fp
#define SLOW static __attribute__((noinline))

static size_t product(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

SLOW void *slow_malloc(size_t size, CALLER_PARAMETERS)
{
    void *block;

    if (!alloc_is_ready())
        return early_alloc(size);
    PASS_ON(block = alloc.next.malloc(size));
    after_allocation(block, size, &(struct caller){pc, sp, fp});
    return block;
}

/* The usual call of an exact trace needs few of slow_malloc's tests. */
ALWAYS_INLINE bool is_plain(uintptr_t pc)
{
    return likely(range_has(alloc.plain_callers, pc) && !litl_self_.busy && !snapshots_on());
}

SLOW void *plain_malloc(size_t size, CALLER_PARAMETERS)
{
    const struct caller caller = {pc, sp, fp};
    void *block = alloc.next.malloc(size);

    if (likely(alloc_is_recording()))
        put_allocation(block, size, &caller);
    return block;
}

LITL_API void *malloc(size_t size)
{
    if (likely(IS_QUICK() && sample_skips(size)))
        return alloc.next.malloc(size);
    if (is_plain((uintptr_t)__builtin_return_address(0)))
        return plain_malloc(size, CALLER_WORDS());
    return slow_malloc(size, CALLER_WORDS());
}

SLOW void *slow_calloc(size_t count, size_t size, CALLER_PARAMETERS)
{
    ALLOCATE((&(struct caller){pc, sp, fp}), product(count, size), alloc.next.calloc(count, size));
}

LITL_API void *calloc(size_t count, size_t size)
{
    if (likely(IS_QUICK() && sample_skips(product(count, size))))
        return alloc.next.calloc(count, size);
    return slow_calloc(count, size, CALLER_WORDS());
}

LITL_API void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(&CALLER(), size, alloc.next.aligned_alloc(alignment, size));
}

LITL_API void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(&CALLER(), size, alloc.next.memalign(alignment, size));
}

LITL_API void *valloc(size_t size)
{
    ALLOCATE(&CALLER(), size, alloc.next.valloc(size));
}

/* An allocator that lacks it would leave the call to the C library, whose block it cannot free. */
static void *next_pvalloc(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    if (alloc.next.pvalloc &&
        (!alloc.allocator.size || range_has(alloc.allocator, (uintptr_t)alloc.next.pvalloc)))
        return alloc.next.pvalloc(size);
    return alloc.next.memalign(page, size > SIZE_MAX - page ? SIZE_MAX : round_up(size, page));
}

LITL_API void *pvalloc(size_t size)
{
    ALLOCATE(&CALLER(), size, next_pvalloc(size));
}

LITL_API int posix_memalign(void **block, size_t alignment, size_t size)
{
    int result;

    if (!alloc_is_ready())
        return ENOMEM;
    PASS_ON(result = alloc.next.posix_memalign(block, alignment, size));
    note_allocation(result ? NULL : *block, size, &CALLER());
    return result;
}

SLOW void slow_free(void *block, CALLER_PARAMETERS)
{
    if (unlikely(is_early(block)) || !alloc_is_ready())
        return;
    /* Stamp before the real free: afterwards another thread may already own this address. */
    before_free(block, &(struct caller){pc, sp, fp});
    PASS_ON(alloc.next.free(block));
}

SLOW void plain_free(void *block)
{
    order_before_stamp();
    put_words(litl_gate_now_(), alloc.heap, RECORD_FREE, (const uint64_t[]){(uintptr_t)block}, 1);
    alloc.next.free(block);
}

LITL_API void free(void *block)
{
    if (likely(IS_QUICK() && !sample_may_have(block)))
        alloc.next.free(block);
    else if (is_plain((uintptr_t)__builtin_return_address(0)) && block && !is_early(block))
        plain_free(block);
    else
        slow_free(block, CALLER_WORDS());
}

static void *move_early(void *old, size_t size)
{
    void *block = alloc.state == ALLOC_RESOLVING ? early_alloc(size) : alloc.next.malloc(size);

    if (block && old)
        memmove(block, old, MIN(size, (size_t)(early + sizeof early - (char *)old)));
    return block;
}

/* Under sampling, the old and the new block are picked apart, so either may be all that is left. */
SLOW void *reallocate(void *old, size_t size, CALLER_PARAMETERS)
{
    const struct caller *caller = &(struct caller){pc, sp, fp};
    uintptr_t old_address = (uintptr_t)old;
    void *block;

    if (!alloc_is_ready() || unlikely(is_early(old)))
        return move_early(old, size);
    if (!alloc_is_programs())
        return alloc.next.realloc(old, size);
    watch_loader(caller);
    bool is_exact = alloc.state == ALLOC_EXACT, has_old = is_exact || (old && sample_remove(old));
    bool is_watched = snapshots_on();
    size_t kept = is_watched ? snapshot_begin_realloc(old, size) : 0;
    _Atomic uintptr_t *held = has_old ? order_hold(old_address) : NULL;

    PASS_ON(block = alloc.next.realloc(old, size));
    if (is_watched && block)
        snapshot_clear(block, kept, size);
    bool keeps_old = !block && size;
    if (keeps_old && has_old && !is_exact)
        sample_add((void *)old_address);
    bool has_new = wants_block(block, size);
    if (has_new && has_old) {
        uint64_t words[5] = {old_address, (uintptr_t)block, size};

        if ((uintptr_t)block != old_address)
            order_acquire((uintptr_t)block);
        put_block(RECORD_REALLOC, words, 3, block, size, caller);
    } else if (has_new) {
        put_allocation(block, size, caller);
    } else if (has_old && !is_exact && !keeps_old && alloc_is_recording()) {
        put_free(old_address, caller);
    }
    order_release(held);
    if (is_watched)
        snapshot_end_move();
    if (has_new)
        count_toward_resident(size);
    return block;
}

LITL_API void *realloc(void *old, size_t size)
{
    if (IS_QUICK() && !sample_may_have(old) && sample_skips(size))
        return alloc.next.realloc(old, size);
    return reallocate(old, size, CALLER_WORDS());
}

LITL_API void *reallocarray(void *old, size_t count, size_t size)
{
    return reallocate(old, product(count, size), CALLER_WORDS());
}
