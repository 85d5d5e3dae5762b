/* Records a block for the hooks that do not do it inline. */
#include "config.h"

#include "preload/malloc/blocks.h"

THREAD_LOCAL size_t blocks_toward_resident;

void blocks_look_at_memory(void)
{
    size_t sum = blocks_toward_resident;

    blocks_toward_resident = 0;
    resident_note(false);
    recorder.note_growth(sum % TOWARD_CALL - sum / TOWARD_CALL * TOWARD_EACH);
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

void note_free(void *block, const struct caller *caller)
{
    before_free(block, caller);
}

void *note_reallocation(void *(*move)(const void *), const void *context, void *old, size_t size,
                        bool is_foreign, const struct caller *caller)
{
    heaps_slow_calls++;
    return move_and_note(move, context, old, size, is_foreign, allocator_observer(), caller);
}

size_t begin_observed_move(const struct block_observer *observer, void *old, size_t size)
{
    observer->begin_move();
    if (!old || !allocator.next.malloc_usable_size)
        return old ? size : 0;
    size_t usable = allocator.next.malloc_usable_size(old);
    return MIN(size, usable);
}
