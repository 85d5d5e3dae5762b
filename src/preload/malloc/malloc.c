/* The hooks of the malloc family, which pass each call on to the next allocator. */
#include "config.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/malloc/blocks.h"
#include "preload/runtime/libc.h"

#define ALLOCATE(caller, size, call)      \
    void *block;                          \
    (void)runtime_is_ready();             \
    heaps_slow_calls++;                   \
    PASS_ON(block = (call));              \
    note_allocation(block, size, caller); \
    return block

/* A call that sampling skips goes straight on. The rest of the work is in another function, which
 * gets the caller in registers, so that this path saves none. */
#define IS_QUICK() range_has(heaps.quick_callers, (uintptr_t)__builtin_return_address(0))
#define IS_IDLE() range_has(heaps.idle_callers, (uintptr_t)__builtin_return_address(0))
#define CALLER_WORDS() (uintptr_t) __builtin_return_address(0), CALLER_FRAME(), CALLER_FP()
#define CALLER_PARAMETERS uintptr_t pc, uintptr_t sp, uintptr_t fp
#define SLOW static __attribute__((noinline))

SLOW void *slow_malloc(size_t size, CALLER_PARAMETERS)
{
    void *block;

    (void)runtime_is_ready();
    heaps_slow_calls++;
    PASS_ON(block = allocator.next.malloc(size));
    after_allocation(block, size, &(struct caller){pc, sp, fp});
    return block;
}

/* The stack comes first, so that its loads and the allocator's wait together. */
SLOW void *plain_malloc(size_t size, CALLER_PARAMETERS)
{
    if (unlikely(!runtime_is_recording()))
        return allocator.next.malloc(size);
    uint32_t stack = stack_if_wanted(&(struct caller){pc, sp, fp});
    void *block = allocator.next.malloc(size);

    put_allocation(block, size, false, stack);
    return block;
}

LITL_API void *malloc(size_t size)
{
    if (likely(IS_QUICK() && sample_skips(size)))
        return allocator.next.malloc(size);
    if (is_plain_call((uintptr_t)__builtin_return_address(0)))
        return plain_malloc(size, CALLER_WORDS());
    return IS_IDLE() ? allocator.next.malloc(size) : slow_malloc(size, CALLER_WORDS());
}

SLOW void *slow_calloc(size_t count, size_t size, CALLER_PARAMETERS)
{
    ALLOCATE((&(struct caller){pc, sp, fp}), saturated_product(count, size),
             allocator.next.calloc(count, size));
}

SLOW void *plain_calloc(size_t count, size_t size, CALLER_PARAMETERS)
{
    if (unlikely(!runtime_is_recording()))
        return allocator.next.calloc(count, size);
    uint32_t stack = stack_if_wanted(&(struct caller){pc, sp, fp});
    void *block = allocator.next.calloc(count, size);

    put_allocation(block, saturated_product(count, size), false, stack);
    return block;
}

LITL_API void *calloc(size_t count, size_t size)
{
    if (likely(IS_QUICK() && sample_skips(saturated_product(count, size))) || IS_IDLE())
        return allocator.next.calloc(count, size);
    if (is_plain_call((uintptr_t)__builtin_return_address(0)))
        return plain_calloc(count, size, CALLER_WORDS());
    return slow_calloc(count, size, CALLER_WORDS());
}

LITL_API void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(&CALLER(), size, allocator.next.aligned_alloc(alignment, size));
}

LITL_API void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(&CALLER(), size, allocator.next.memalign(alignment, size));
}

LITL_API void *valloc(size_t size)
{
    ALLOCATE(&CALLER(), size, allocator.next.valloc(size));
}

/* An allocator that lacks it would leave the call to the C library, whose block it cannot free. */
static void *next_pvalloc(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    if (allocator.next.pvalloc &&
        (!allocator.code.size || range_has(allocator.code, (uintptr_t)allocator.next.pvalloc)))
        return allocator.next.pvalloc(size);
    return allocator.next.memalign(page, size > SIZE_MAX - page ? SIZE_MAX : round_up(size, page));
}

LITL_API void *pvalloc(size_t size)
{
    ALLOCATE(&CALLER(), size, next_pvalloc(size));
}

LITL_API int posix_memalign(void **block, size_t alignment, size_t size)
{
    int result;

    (void)runtime_is_ready();
    heaps_slow_calls++;
    PASS_ON(result = allocator.next.posix_memalign(block, alignment, size));
    note_allocation(result ? NULL : *block, size, &CALLER());
    return result;
}

ALWAYS_INLINE bool is_big_in_libc(const void *block)
{
    return unlikely(libc_size_word(block) >= RESIDENT_BIG_BLOCK);
}

SLOW void free_big(void *block)
{
    bool was_read = resident_before_free(block);

    block_forget_big(block);
    PASS_ON(allocator.next.free(block));
    if (was_read)
        resident_note(true);
}

SLOW void slow_free(void *block, CALLER_PARAMETERS)
{
    (void)runtime_is_ready();
    const struct block_observer *observer = allocator_observer();
    if (unlikely(observer))
        observe_free(observer, block, &(struct caller){pc, sp, fp});
    /* Stamp before the real free: afterwards another thread may already own this address. */
    before_free(block, &(struct caller){pc, sp, fp});
    if (heaps_want_call() && block_is_big(block))
        free_big(block);
    else
        PASS_ON(allocator.next.free(block));
}

/* The block's head comes from memory while the clock is read. */
SLOW void plain_free(void *block)
{
    if (block) {
        __builtin_prefetch((size_t *)block - 1, 1);
        order_before_free((uintptr_t)block);
        put_words(litl_gate_now_(), heaps.malloc, RECORD_FREE, (const uint64_t[]){(uintptr_t)block},
                  1);
    }
    if (block && is_big_in_libc(block))
        free_big(block);
    else
        allocator.next.free(block);
}

LITL_API void free(void *block)
{
    if (likely(IS_QUICK() && !sample_may_have(block)))
        allocator.next.free(block);
    else if (is_plain_call((uintptr_t)__builtin_return_address(0)))
        plain_free(block);
    else
        IS_IDLE() ? allocator.next.free(block) : slow_free(block, CALLER_WORDS());
}

SLOW void *reallocate_big_or_observed(void *old, size_t size, CALLER_PARAMETERS)
{
    bool is_big = block_is_big(old), was_read = is_big && resident_before_release();

    if (is_big)
        block_forget_big(old);
    void *block = note_reallocation(NULL, NULL, old, size, false, &(struct caller){pc, sp, fp});

    if (was_read)
        resident_note(true);
    return block;
}

SLOW void *reallocate(void *old, size_t size, CALLER_PARAMETERS)
{
    (void)runtime_is_ready();
    if (!heaps_want_call()) {
        heaps_skip_call(pc);
        return allocator.next.realloc(old, size);
    }
    if (unlikely(block_is_big(old) || allocator_observer()))
        return reallocate_big_or_observed(old, size, pc, sp, fp);
    return move_and_note(NULL, NULL, old, size, false, NULL, &(struct caller){pc, sp, fp});
}

LITL_API void *realloc(void *old, size_t size)
{
    if ((IS_QUICK() && !sample_may_have(old) && sample_skips(size)) || IS_IDLE())
        return allocator.next.realloc(old, size);
    return reallocate(old, size, CALLER_WORDS());
}

LITL_API void *reallocarray(void *old, size_t count, size_t size)
{
    (void)runtime_is_ready();
    if (unlikely(allocator.next.reallocarray))
        return allocator.next.reallocarray(old, count, size);
    return reallocate(old, saturated_product(count, size), CALLER_WORDS());
}
