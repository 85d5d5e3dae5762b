/* Adds blocks to a process's figures and takes them out. What every event needs is inline. */
#ifndef ANALYSIS_HEAP_ACCOUNTING_H
#define ANALYSIS_HEAP_ACCOUNTING_H

#include "analysis/heap/process_heap.h"

/* Out of line, for the events that are not the usual ones. */
void account_rare_release(struct process_heap *heap, struct block *block,
                          const litl_event_t *event);
void account_stray_free(struct process_heap *heap, uint64_t address, const litl_event_t *event);
void account_failure(struct process_heap *heap, const litl_event_t *event, enum change_kind kind);

/* Takes an event of the heap "mmap". Mappings are followed beside any heap, for their total. */
void account_mapping(struct process_heap *heap, const litl_event_t *event);

/* The rare parts of the functions below. */
uint32_t account_find_stack_total(struct process_heap *heap, const litl_event_t *event);
__attribute__((cold)) void account_missed_free(struct process_heap *heap, uint32_t *link,
                                               const litl_event_t *event);

ALWAYS_INLINE void account_note_peaks(struct process_heap *heap, uint64_t step, int64_t time)
{
    level_note_peak(&heap->job, step, time);
    level_note_peak(&heap->rank, step, time);
    heap->highest = MAX(heap->highest, heap->job.bytes);
}

/* Adds a block to the live figures, or with a sign of -1 takes it out. */
ALWAYS_INLINE struct amount account_live(struct process_heap *heap, const struct block *block,
                                         const litl_event_t *event, uint64_t sign)
{
    struct stack_total *stack_total = &heap->stack_totals.items[block->stack_total];
    struct amount amount = live_heap_weigh(heap, block);
    struct amount change = {sign * amount.blocks, sign * amount.bytes};

    keep_at_peak(&stack_total->at_peak, &heap->job, stack_total);
    keep_at_peak(&stack_total->at_own_peak, &heap->rank, stack_total);
    amount_add(&stack_total->live, change);
    amount_add(&heap->live, change);
    heap->usable += change.bytes + change.blocks * block->slack;
    if (heap->logs_blocks) {
        process_heap_log(heap, event,
                         (struct heap_change){.bytes = change.bytes,
                                              .blocks = change.blocks,
                                              .stack = block->stack_total});
        return amount;
    }
    heap->job.bytes += change.bytes;
    heap->rank.bytes += change.bytes;
    if (sign == 1)
        account_note_peaks(heap, heap->step, event->time);
    return amount;
}

ALWAYS_INLINE uint32_t thread_of(const litl_event_t *event)
{
    return ((const struct thread *)event->thread)->number & BLOCK_THREAD_MASK;
}

ALWAYS_INLINE bool is_counted(struct process_heap *heap, const litl_event_t *event)
{
    if (unlikely(heap->picks_threads) && event->thread != heap->thread) {
        heap->thread = event->thread;
        heap->wants_thread = filter_wants_thread(heap->filter, (void *)event->thread);
    }
    return likely(heap->wants_thread && event->time >= heap->from);
}

ALWAYS_INLINE uint32_t stack_total_for(struct process_heap *heap, const litl_event_t *event)
{
    if (!is_counted(heap, event))
        return 0;
    if (likely(!event->type_name && !event->flags && event->stack < heap->by_stack.count &&
               heap->by_stack.items[event->stack]))
        return heap->by_stack.items[event->stack];
    return account_find_stack_total(heap, event);
}

ALWAYS_INLINE uint64_t *freed_lately(struct process_heap *heap, uint64_t address)
{
    return &heap->freed_lately[(address >> 4 ^ address >> 17) % FREED_LATELY];
}

/* `is_freed` is false if nobody was seen to free it. */
ALWAYS_INLINE void account_release(struct process_heap *heap, uint32_t *link,
                                   const litl_event_t *event, bool is_freed)
{
    const struct block *block = blocks_at(&heap->blocks, link);

    if (unlikely(heap->watch))
        heap->watch(heap->watcher, heap, block, false, event);
    if (likely(block->stack_total)) {
        struct stack_total *stack_total = &heap->stack_totals.items[block->stack_total];
        struct amount amount = account_live(heap, block, event, UINT64_MAX);
        uint64_t life = (uint64_t)event->time - (uint64_t)block->time;

        *(is_freed ? &heap->counts.frees : &heap->counts.missed) += amount.blocks;
        heap->lifetimes[class_of(life)] += is_freed ? amount.blocks : 0;
        if (event->kind == LITL_KIND_FREE && life <= heap->short_life &&
            block->time >= heap->kept_from)
            amount_add(&stack_total->short_lived, amount);
        if (unlikely(block->thread != thread_of(event)) && is_freed &&
            block->time >= heap->kept_from)
            amount_add(&stack_total->freed_elsewhere, amount);
    }
    if (likely(heap->freed_lately))
        *freed_lately(heap, block->address) = block->address;
    blocks_remove(&heap->blocks, link);
}

ALWAYS_INLINE void account_growth(struct process_heap *heap, struct block *block,
                                  const struct block *old)
{
    struct stack_total *stack_total = &heap->stack_totals.items[block->stack_total];
    uint64_t count = live_heap_weigh(heap, block).blocks;
    /* A cut cannot know of the growth before its window, so no answer counts that. */
    unsigned before = old->time >= MAX(heap->from, heap->kept_from) ? old->growths : 0;

    block->growths = MIN(before + 1, BLOCK_GROWTHS_MAX);
    stack_total->longest_growth = MAX(stack_total->longest_growth, (uint32_t)block->growths);
    amount_add(&stack_total->grown,
               (struct amount){count, block->address == old->address ? 0 : count * old->size});
}

/* Null when out of memory. */
ALWAYS_INLINE struct block *account_allocation(struct process_heap *heap, const litl_event_t *event)
{
    uint64_t slack = event->usable_size - MIN(event->size, event->usable_size);

    if (unlikely(!blocks_reserve(&heap->blocks))) {
        heap->has_failed = true;
        return NULL;
    }
    uint32_t *link = blocks_link(&heap->blocks, event->address);
    if (unlikely(*link))
        account_missed_free(heap, link, event);
    uint32_t stack_total = stack_total_for(heap, event);
    struct block *block = blocks_add(&heap->blocks, link, event->address);
    block->size = event->size;
    block->time = event->time;
    block->stack_total = stack_total;
    block->slack = (uint32_t)MIN(slack, UINT32_MAX);
    block->thread = thread_of(event);
    block->growths = 0;
    if (likely(!block_stands_alone(heap, block))) {
        if (!touched_add(&heap->touched, block->address >> PAGE_BITS,
                         end_of(block->address, block->size - (block->size > 0)) >> PAGE_BITS))
            heap->has_failed = true;
        heap->lowest = MIN(heap->lowest, block->address);
    }
    if (likely(stack_total)) {
        struct amount amount = account_live(heap, block, event, 1);

        amount_add(&heap->stack_totals.items[stack_total].allocated, amount);
        amount_add(&heap->counts.allocated, amount);
        amount_add(&heap->sizes[class_of(block->size)], amount);
    }
    if (unlikely(heap->watch))
        heap->watch(heap->watcher, heap, block, true, event);
    return block;
}

#endif
