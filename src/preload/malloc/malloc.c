/* The malloc family, recorded and passed on to the next allocator. */
#include "config.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/malloc/order.h"
#include "preload/malloc/sample.h"
#include "preload/runtime/ending.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/module_map.h"
#include "preload/snapshot/snapshot.h"
#include "preload/unwind/stack.h"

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
                             size_t size, bool is_foreign, const struct caller *caller)
{
    uint64_t usable = block && !is_foreign && alloc.next.malloc_usable_size
                          ? alloc.next.malloc_usable_size(block)
                          : 0;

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

ALWAYS_INLINE void put_allocation(void *block, size_t size, bool is_foreign,
                                  const struct caller *caller)
{
    uint64_t words[4] = {(uintptr_t)block, size};

    order_acquire((uintptr_t)block);
    put_block(RECORD_ALLOC, words, 2, block, size, is_foreign, caller);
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
        put_allocation(block, size, false, caller);
}

__attribute__((noinline)) void note_allocation(void *block, size_t size,
                                               const struct caller *caller)
{
    after_allocation(block, size, caller);
}

void note_foreign_allocation(void *block, size_t size, const struct caller *caller)
{
    watch_loader(caller);
    if (wants_block(block, size))
        put_allocation(block, size, true, caller);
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
    (void)alloc_is_ready();               \
    alloc_slow_calls++;                   \
    PASS_ON(block = (call));              \
    note_allocation(block, size, caller); \
    return block

/* A call that sampling skips goes straight on. The rest of the work is in another function, which
 * gets the caller in registers, so that this path saves none. */
#define IS_QUICK() range_has(alloc.quick_callers, (uintptr_t)__builtin_return_address(0))
#define CALLER_WORDS() (uintptr_t) __builtin_return_address(0), CALLER_FRAME(), CALLER_FP()
#define CALLER_PARAMETERS uintptr_t pc, uintptr_t sp, uintptr_t fp
#define SLOW static __attribute__((noinline))

SLOW void *slow_malloc(size_t size, CALLER_PARAMETERS)
{
    void *block;

    (void)alloc_is_ready();
    alloc_slow_calls++;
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
        put_allocation(block, size, false, &caller);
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
    ALLOCATE((&(struct caller){pc, sp, fp}), alloc_product(count, size),
             alloc.next.calloc(count, size));
}

LITL_API void *calloc(size_t count, size_t size)
{
    if (likely(IS_QUICK() && sample_skips(alloc_product(count, size))))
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

    (void)alloc_is_ready();
    alloc_slow_calls++;
    PASS_ON(result = alloc.next.posix_memalign(block, alignment, size));
    note_allocation(result ? NULL : *block, size, &CALLER());
    return result;
}

/* glibc keeps a block's size in the word before it, which a pointer with a memory tag cannot read.
 */
ALWAYS_INLINE bool is_big_in_libc(const void *block)
{
#ifdef __aarch64__
    if ((uintptr_t)block >> 56)
        return false;
#endif
    return unlikely(((const size_t *)block)[-1] >= RESIDENT_BIG_BLOCK);
}

SLOW void slow_free(void *block, CALLER_PARAMETERS)
{
    (void)alloc_is_ready();
    /* Stamp before the real free: afterwards another thread may already own this address. */
    before_free(block, &(struct caller){pc, sp, fp});
    bool was_read = !alloc.allocator.size && block && alloc_is_programs() &&
                    is_big_in_libc(block) && resident_before_release();
    PASS_ON(alloc.next.free(block));
    if (was_read)
        note_resident(true);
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
    else if (is_plain((uintptr_t)__builtin_return_address(0)) && block && !is_big_in_libc(block))
        plain_free(block);
    else
        slow_free(block, CALLER_WORDS());
}

/* Under sampling, the old and the new block are picked apart, so either may be all that is left. */
ALWAYS_INLINE void *move_and_note(void *(*move)(const void *), const void *context, void *old,
                                  size_t size, bool is_foreign, const struct caller *caller)
{
    uintptr_t old_address = (uintptr_t)old;
    void *block;

    watch_loader(caller);
    bool is_exact = alloc.state == ALLOC_EXACT, has_old = is_exact || (old && sample_remove(old));
    bool is_watched = snapshots_on();
    size_t kept = is_watched ? snapshot_begin_realloc(is_foreign ? NULL : old, size) : 0;
    _Atomic uintptr_t *held = has_old ? order_hold(old_address) : NULL;

    if (move)
        block = move(context);
    else
        PASS_ON(block = alloc.next.realloc(old, size));
    if (is_watched && block && !is_foreign)
        snapshot_clear(block, kept, size);
    bool keeps_old = !block && size;
    if (keeps_old && has_old && !is_exact)
        sample_add((void *)old_address);
    bool has_new = wants_block(block, size);
    if (has_new && has_old) {
        uint64_t words[5] = {old_address, (uintptr_t)block, size};

        if ((uintptr_t)block != old_address)
            order_acquire((uintptr_t)block);
        put_block(RECORD_REALLOC, words, 3, block, size, is_foreign, caller);
    } else if (has_new) {
        put_allocation(block, size, is_foreign, caller);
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

void *note_reallocation(void *(*move)(const void *), const void *context, void *old, size_t size,
                        bool is_foreign, const struct caller *caller)
{
    alloc_slow_calls++;
    return move_and_note(move, context, old, size, is_foreign, caller);
}

SLOW void *reallocate_big(void *old, size_t size, CALLER_PARAMETERS)
{
    bool was_read = resident_before_release();
    void *block = note_reallocation(NULL, NULL, old, size, false, &(struct caller){pc, sp, fp});

    if (was_read)
        note_resident(true);
    return block;
}

SLOW void *reallocate(void *old, size_t size, CALLER_PARAMETERS)
{
    (void)alloc_is_ready();
    if (!alloc_is_programs())
        return alloc.next.realloc(old, size);
    if (unlikely(!alloc.allocator.size && old && is_big_in_libc(old)))
        return reallocate_big(old, size, pc, sp, fp);
    return move_and_note(NULL, NULL, old, size, false, &(struct caller){pc, sp, fp});
}

LITL_API void *realloc(void *old, size_t size)
{
    if (IS_QUICK() && !sample_may_have(old) && sample_skips(size))
        return alloc.next.realloc(old, size);
    return reallocate(old, size, CALLER_WORDS());
}

LITL_API void *reallocarray(void *old, size_t count, size_t size)
{
    (void)alloc_is_ready();
    if (unlikely(alloc.next.reallocarray))
        return alloc.next.reallocarray(old, count, size);
    return reallocate(old, alloc_product(count, size), CALLER_WORDS());
}
