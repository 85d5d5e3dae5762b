/* Adds blocks to a live heap's figures and takes them out. What every event needs is inline. */
#ifndef ANALYSIS_HEAP_ACCOUNTING_H
#define ANALYSIS_HEAP_ACCOUNTING_H

#include "analysis/heap/live_heap.h"

/* Out of line, for the events that are not the usual ones. */
void account_rare_allocation(struct live_heap *live_heap, struct process_heap *process_heap,
                             const litl_event_t *event);
void account_rare_release(struct live_heap *live_heap, struct process_heap *process_heap,
                          struct block *block, const litl_event_t *event);

void account_stray_free(struct live_heap *live_heap, struct process_heap *process_heap,
                        uint64_t address, const litl_event_t *event);
void account_failure(struct live_heap *live_heap, struct process_heap *process_heap,
                     const litl_event_t *event);

/* When the heap is not that of the mappings. */
void account_failed_mapping(struct live_heap *live_heap, const litl_event_t *event);

/* The rare parts of the functions below. */
uint32_t account_find_stack_total(struct live_heap *live_heap, struct process_heap *process_heap,
                                  const litl_event_t *event);
__attribute__((cold)) void account_missed_free(struct live_heap *live_heap,
                                               struct process_heap *process_heap, uint32_t *link,
                                               const litl_event_t *event);

ALWAYS_INLINE void remember(struct remembered *remembered, const struct level *level,
                            const struct stack_total *stack_total)
{
    if (remembered->step != level->peak_step)
        *remembered = (struct remembered){level->peak_step, stack_total->live};
}

/* Adds a block to the live figures, or with a sign of -1 takes it out. */
ALWAYS_INLINE struct amount account_live(struct live_heap *live_heap,
                                         struct process_heap *process_heap,
                                         const struct block *block, uint64_t sign)
{
    struct stack_total *stack_total = &live_heap->stack_totals.items[block->stack_total];
    struct amount amount = live_heap_weigh(process_heap, block);
    struct amount change = {sign * amount.blocks, sign * amount.bytes};

    remember(&stack_total->at_peak, &live_heap->level, stack_total);
    remember(&stack_total->at_own_peak, &process_heap->member->level, stack_total);
    amount_add(&stack_total->live, change);
    amount_add(&process_heap->live, change);
    process_heap->usable += change.bytes + change.blocks * block->slack;
    if (likely(!process_heap->is_gone)) {
        live_heap->level.bytes += change.bytes;
        process_heap->member->level.bytes += change.bytes;
    }
    return amount;
}

ALWAYS_INLINE void note_peak(struct level *level, uint64_t step, int64_t time)
{
    if (level->bytes > level->peak)
        *level = (struct level){level->bytes, level->bytes, step, time};
}

ALWAYS_INLINE uint32_t thread_of(const litl_event_t *event)
{
    return ((const struct thread *)event->thread)->number & BLOCK_THREAD_MASK;
}

ALWAYS_INLINE uint32_t stack_total_for(struct live_heap *live_heap,
                                       struct process_heap *process_heap, const litl_event_t *event)
{
    if (unlikely(live_heap->picks_threads) && event->thread != live_heap->thread) {
        live_heap->thread = event->thread;
        live_heap->wants_thread = filter_wants_thread(live_heap->filter, (void *)event->thread);
    }
    if (unlikely(!live_heap->wants_thread || event->time < live_heap->from))
        return 0;
    if (likely(!event->type_name && !event->flags && event->stack < process_heap->by_stack.count &&
               process_heap->by_stack.items[event->stack]))
        return process_heap->by_stack.items[event->stack];
    return account_find_stack_total(live_heap, process_heap, event);
}

ALWAYS_INLINE uint64_t *freed_lately(struct live_heap *live_heap, uint64_t key)
{
    return &live_heap->freed_lately[(key >> 4 ^ key >> 17) % FREED_LATELY];
}

ALWAYS_INLINE uint64_t freed_key(const struct process_heap *process_heap, uint64_t address)
{
    return address ^ process_heap->salt;
}

/* `is_freed` is false if nobody was seen to free it. */
ALWAYS_INLINE void account_release(struct live_heap *live_heap, struct process_heap *process_heap,
                                   uint32_t *link, const litl_event_t *event, bool is_freed)
{
    const struct block *block = blocks_at(&process_heap->blocks, link);

    if (unlikely(live_heap->watch))
        live_heap->watch(live_heap->watcher, process_heap, block, false, event);
    if (likely(block->stack_total)) {
        struct stack_total *stack_total = &live_heap->stack_totals.items[block->stack_total];
        struct amount amount = account_live(live_heap, process_heap, block, UINT64_MAX);
        uint64_t life = (uint64_t)event->time - (uint64_t)block->time;

        *(is_freed ? &process_heap->member->counts.frees : &process_heap->member->counts.missed) +=
            amount.blocks;
        live_heap->lifetimes[class_of(life)] += is_freed ? amount.blocks : 0;
        if (event->kind == LITL_KIND_FREE && life <= live_heap->short_life)
            amount_add(&stack_total->short_lived, amount);
        if (unlikely(block->thread != thread_of(event)) && is_freed)
            amount_add(&stack_total->freed_elsewhere, amount);
    }
    *freed_lately(live_heap, freed_key(process_heap, block->address)) =
        freed_key(process_heap, block->address);
    blocks_remove(&process_heap->blocks, link);
}

ALWAYS_INLINE void account_allocation(struct live_heap *live_heap,
                                      struct process_heap *process_heap, const litl_event_t *event,
                                      struct block **added)
{
    uint64_t slack = event->usable_size - MIN(event->size, event->usable_size);
    uint32_t *link = blocks_prepare(&process_heap->blocks, event->address);

    if (unlikely(*link))
        account_missed_free(live_heap, process_heap, link, event);
    uint32_t stack_total = stack_total_for(live_heap, process_heap, event);
    struct block *block = *added = blocks_add(&process_heap->blocks, link, event->address);
    block->size = event->size;
    block->time = event->time;
    block->stack_total = stack_total;
    block->slack = (uint32_t)MIN(slack, UINT32_MAX);
    block->thread = thread_of(event);
    block->growths = 0;
    if (likely(!block_stands_alone(live_heap, block))) {
        touched_add(&process_heap->touched, block->address >> PAGE_BITS,
                    end_of(block->address, block->size - (block->size > 0)) >> PAGE_BITS);
        process_heap->lowest = MIN(process_heap->lowest, block->address);
    }
    if (likely(stack_total)) {
        struct amount amount = account_live(live_heap, process_heap, block, 1);

        amount_add(&live_heap->stack_totals.items[stack_total].allocated, amount);
        amount_add(&process_heap->member->counts.allocated, amount);
        amount_add(&live_heap->sizes[class_of(block->size)], amount);
        note_peak(&live_heap->level, live_heap->step, event->time);
        note_peak(&process_heap->member->level, live_heap->step, event->time);
        live_heap->highest = MAX(live_heap->highest, live_heap->level.bytes);
    }
    if (unlikely(live_heap->watch))
        live_heap->watch(live_heap->watcher, process_heap, block, true, event);
}

#endif
