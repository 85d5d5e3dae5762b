/* Records a block for the hooks that do not do it inline. */
#include "config.h"

#include "preload/malloc/blocks.h"

THREAD_LOCAL size_t blocks_toward_resident;
_Atomic uintptr_t blocks_big[1 << BIG_BLOCK_BITS];

void blocks_look_at_memory(void)
{
    size_t sum = blocks_toward_resident;

    blocks_toward_resident = 0;
    resident_note(false);
    recorder.note_growth(sum % TOWARD_CALL - sum / TOWARD_CALL * TOWARD_EACH);
}

/* For glibc it reads only the block's head, so that a bad pointer still gets glibc's message. */
static ptrdiff_t counted_size(void *block)
{
#ifdef __GLIBC__
    const size_t flags = 7;

    if (block && !allocator.code.size && libc_size_word(block))
        return (ptrdiff_t)(((libc_size_word(block) & ~flags) - sizeof(size_t)) & PTRDIFF_MAX);
#endif
    return block && allocator.next.malloc_usable_size
               ? (ptrdiff_t)allocator.next.malloc_usable_size(block)
               : 0;
}

void put_observed_allocation(const struct block_observer *observer, void *block, size_t size,
                             const struct caller *caller)
{
    observer->after_allocation(block, 0, size);
    if (wants_block(block, size))
        put_allocation(block, size, false, stack_if_wanted(caller));
    if (observer->resize)
        observer->resize(counted_size(block), block, caller);
}

void observe_free(const struct block_observer *observer, void *block, const struct caller *caller)
{
    if (observer->resize && block && heaps_want_call())
        observer->resize(-counted_size(block), block, caller);
}

void note_allocation(void *block, size_t size, const struct caller *caller)
{
    after_allocation(block, size, caller);
}

void note_foreign_allocation(void *block, size_t size, const struct caller *caller)
{
    heaps_watch_loader(caller);
    if (wants_block(block, size))
        put_allocation(block, size, true, stack_if_wanted(caller));
}

__attribute__((noinline)) void note_foreign_free(void *block, const struct caller *caller)
{
    before_free(block, caller);
}

static __attribute__((noinline)) void note_unusual_free(void *block, const struct caller *caller)
{
    const struct block_observer *observer = allocator_observer();

    if (observer)
        observe_free(observer, block, caller);
    note_foreign_free(block, caller);
}

void note_free(void *block, const struct caller *caller)
{
    if (!is_plain_call(caller->pc)) {
        note_unusual_free(block, caller);
    } else if (block) {
        order_before_free((uintptr_t)block);
        put_words(litl_gate_now_(), heaps.malloc, RECORD_FREE, (const uint64_t[]){(uintptr_t)block},
                  1);
    }
}

void *note_reallocation(void *(*move)(const void *), const void *context, void *old, size_t size,
                        bool is_foreign, const struct caller *caller)
{
    const struct block_observer *observer = allocator_observer();
    bool is_counted = observer && observer->resize && !is_foreign;
    ptrdiff_t before = is_counted ? counted_size(old) : 0;
    ptrdiff_t kept = size < (size_t)before ? (ptrdiff_t)size : before;

    heaps_slow_calls++;
    if (is_counted && kept < before)
        observer->resize(kept - before, old, caller);
    void *block = move_and_note(move, context, old, size, is_foreign, observer, caller);
    if (is_counted)
        observer->resize((block || !size ? counted_size(block) : before) - kept, block, caller);
    return block;
}

size_t begin_observed_move(const struct block_observer *observer, void *old, size_t size)
{
    observer->begin_move();
    if (!old || !allocator.next.malloc_usable_size)
        return old ? size : 0;
    size_t usable = allocator.next.malloc_usable_size(old);
    return MIN(size, usable);
}
