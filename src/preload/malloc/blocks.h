/* Turns calls of an allocator into events of the heap "malloc". The inline functions are for the
 * hottest hooks. */
#ifndef PRELOAD_MALLOC_BLOCKS_H
#define PRELOAD_MALLOC_BLOCKS_H

#include "preload/malloc/heaps.h"
#include "preload/malloc/order.h"
#include "preload/malloc/python_objects.h"
#include "preload/malloc/sample.h"
#include "preload/runtime/refusal.h"
#include "preload/runtime/resident.h"
#include "preload/unwind/stack.h"

#pragma GCC visibility push(hidden)

/* Each of these comes after the real call, or for a free before it, and leaves errno alone. */
void note_allocation(void *block, size_t size, const struct caller *caller);
void note_free(void *block, const struct caller *caller);

/* For a block that the next allocator does not know. */
void note_foreign_allocation(void *block, size_t size, const struct caller *caller);
void note_foreign_free(void *block, const struct caller *caller);

/* Calls `move`, which reallocates, and gives its result. Only if heaps_want_call. */
void *note_reallocation(void *(*move)(const void *), const void *context, void *old, size_t size,
                        bool is_foreign, const struct caller *caller);

static inline size_t saturated_product(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

extern THREAD_LOCAL size_t blocks_toward_resident;

/* Looks at the clock after 32 allocations or 256 KiB, and at each sampled one. The bits from
 * TOWARD_CALL on count the calls, which leaves their bytes known. */
#define TOWARD_EACH ((size_t)8 << 10)
#define TOWARD_LIMIT ((size_t)256 << 10)
#define TOWARD_CALL ((size_t)1 << 24)

void blocks_look_at_memory(void);

ALWAYS_INLINE void count_toward_resident(size_t size)
{
    blocks_toward_resident += MIN(size, 1 << 20) + TOWARD_EACH + TOWARD_CALL;
    if (unlikely(blocks_toward_resident & (TOWARD_CALL - TOWARD_LIMIT) || heaps.is_sampled))
        blocks_look_at_memory();
}

/* glibc keeps a block's size in the word before it, with flags in the low bits. Gives 0 for a
 * pointer with a memory tag, which cannot read that word. */
ALWAYS_INLINE size_t libc_size_word(const void *block)
{
#ifdef __aarch64__
    if ((uintptr_t)block >> 56)
        return 0;
#endif
    return ((const size_t *)block)[-1];
}

/* Another allocator is not asked for the size of a block that is freed, which would change what it
 * says of a bad pointer. Its big blocks are remembered instead; a collision costs only a reading.
 */
#define BIG_BLOCK_BITS 10
extern _Atomic uintptr_t blocks_big[1 << BIG_BLOCK_BITS];

ALWAYS_INLINE _Atomic uintptr_t *big_block_slot(const void *block)
{
    return &blocks_big[(uint64_t)(uintptr_t)block * 0x9e3779b97f4a7c15u >> (64 - BIG_BLOCK_BITS)];
}

/* Whether the resident memory is to be read before this block goes. */
ALWAYS_INLINE bool block_is_big(const void *block)
{
    if (!allocator.code.size)
        return block && libc_size_word(block) >= RESIDENT_BIG_BLOCK;
    return block && *big_block_slot(block) == (uintptr_t)block;
}

/* Call it before such a block goes, so that a small one at its address is not taken for it. */
ALWAYS_INLINE void block_forget_big(const void *block)
{
    if (allocator.code.size)
        *big_block_slot(block) = 0;
}

/* The same as heap_usual_size, but with no branch that sizes could mislead. */
ALWAYS_INLINE uint64_t usual_size_of(size_t size)
{
    return heap_usual_size(MAX(size, heap_usual_size(0)));
}

/* glibc's malloc_usable_size also reads the next block's head, which is seldom in the cache. */
ALWAYS_INLINE uint64_t usable_size_of(void *block, size_t size)
{
    const size_t previous_in_use = 1, other_arena = 4;

    if (likely(!allocator.code.size && (libc_size_word(block) & ~(previous_in_use | other_arena)) ==
                                           usual_size_of(size) + sizeof(size_t)))
        return usual_size_of(size);
    return allocator.next.malloc_usable_size ? allocator.next.malloc_usable_size(block) : 0;
}

/* The usual call of an exact trace needs few of the tests below. */
ALWAYS_INLINE bool is_plain_call(uintptr_t pc)
{
    return likely(range_has(heaps.plain_callers, pc) && !litl_self_.busy && !allocator_observer());
}

ALWAYS_INLINE uint32_t stack_if_wanted(const struct caller *caller)
{
    return likely(runtime.options.depth) ? stack_of(caller) : STACK_NONE;
}

/* `words` has room for a stack and a usable size after the `count` that end in address and size. */
ALWAYS_INLINE void put_block(enum record_type type, uint64_t *words, size_t count, void *block,
                             size_t size, bool is_foreign, uint32_t stack)
{
    uint64_t usable = likely(block) && !is_foreign ? usable_size_of(block, size) : 0;

    words[count] = stack;
    words[count + 1] = usable;
    if (type != RECORD_REALLOC || words[0] != words[1])
        order_before_allocation((uintptr_t)block);
    if (likely(usable == usual_size_of(size))) {
        put_words(litl_gate_now_(), heaps.malloc, type, words, count + 1);
    } else {
        put_words(litl_gate_now_(), heaps.malloc, type, words, count + 2);
        if (unlikely(!block))
            refusal_note(size, false);
        else if (unlikely(size >= RESIDENT_BIG_BLOCK) && allocator.code.size)
            *big_block_slot(block) = (uintptr_t)block;
    }
}

/* Whether to record a new block. When sampling, a recorded one joins the set of those to watch. */
ALWAYS_INLINE bool wants_block(void *block, size_t size)
{
    if (likely(!heaps.is_sampled))
        return runtime_is_recording();
    return sample_picks(size) && runtime_is_recording() && (!block || sample_add(block));
}

ALWAYS_INLINE void put_allocation(void *block, size_t size, bool is_foreign, uint32_t stack)
{
    uint64_t words[4] = {(uintptr_t)block, size};

    put_block(RECORD_ALLOC, words, 2, block, size, is_foreign, stack);
    count_toward_resident(size);
}

/* Clears and records a new block, and then tells the observer of its size. */
void put_observed_allocation(const struct block_observer *observer, void *block, size_t size,
                             const struct caller *caller);

ALWAYS_INLINE void after_allocation(void *block, size_t size, const struct caller *caller)
{
    if (!heaps_want_call()) {
        heaps_skip_call(caller->pc);
        return;
    }
    heaps_watch_loader(caller);
    if (unlikely(atomic_load_explicit(&python_objects_are_due, memory_order_relaxed)))
        python_objects_offer(caller->pc);
    const struct block_observer *observer = allocator_observer();
    if (unlikely(observer) && block)
        put_observed_allocation(observer, block, size, caller);
    else if (wants_block(block, size))
        put_allocation(block, size, false, stack_if_wanted(caller));
}

ALWAYS_INLINE void put_free(uintptr_t address, const struct caller *caller)
{
    if (unlikely(runtime.options.free_stacks && runtime.options.depth)) {
        const uint64_t words[] = {address, 0, stack_of(caller)};

        order_before_free(address);
        put_words(litl_gate_now_(), heaps.malloc, RECORD_FREE, words, 3);
    } else {
        order_before_free(address);
        put_words(litl_gate_now_(), heaps.malloc, RECORD_FREE, (const uint64_t[]){address}, 1);
    }
}

ALWAYS_INLINE void before_free(void *block, const struct caller *caller)
{
    if (!heaps_want_call()) {
        heaps_skip_call(caller->pc);
        return;
    }
    heaps_watch_loader(caller);
    if (block && (likely(!heaps.is_sampled) || sample_remove(block)) && runtime_is_recording())
        put_free((uintptr_t)block, caller);
}

/* Comes before that, for a block of the next allocator's. */
void observe_free(const struct block_observer *observer, void *block, const struct caller *caller);

/* Gives how many bytes of the block will be kept. */
size_t begin_observed_move(const struct block_observer *observer, void *old, size_t size);

/* Under sampling, the old and the new block are picked apart, so either may be all that is left. */
ALWAYS_INLINE void *move_and_note(void *(*move)(const void *), const void *context, void *old,
                                  size_t size, bool is_foreign,
                                  const struct block_observer *observer,
                                  const struct caller *caller)
{
    uintptr_t old_address = (uintptr_t)old;
    void *block;

    heaps_watch_loader(caller);
    bool is_exact = !heaps.is_sampled, has_old = is_exact || (old && sample_remove(old));
    size_t kept =
        unlikely(observer) ? begin_observed_move(observer, is_foreign ? NULL : old, size) : 0;
    _Atomic uintptr_t *held = has_old ? order_hold(old_address) : NULL;

    if (move)
        block = move(context);
    else
        PASS_ON(block = allocator.next.realloc(old, size));
    if (unlikely(observer) && block && !is_foreign)
        observer->after_allocation(block, kept, size);
    bool keeps_old = !block && size;
    if (keeps_old && has_old && !is_exact)
        sample_add((void *)old_address);
    bool has_new = wants_block(block, size);
    if (has_new && has_old) {
        uint64_t words[5] = {old_address, (uintptr_t)block, size};

        put_block(RECORD_REALLOC, words, 3, block, size, is_foreign, stack_if_wanted(caller));
    } else if (has_new) {
        put_allocation(block, size, is_foreign, stack_if_wanted(caller));
    } else if (has_old && !is_exact && !keeps_old && runtime_is_recording()) {
        put_free(old_address, caller);
    }
    order_release(held);
    if (unlikely(observer))
        observer->end_move();
    if (has_new)
        count_toward_resident(size);
    return block;
}

#pragma GCC visibility pop

#endif
