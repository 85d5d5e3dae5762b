/* Decides what each event means for a live heap. */
#include "config.h"

#include "analysis/heap/enter.h"

#include "analysis/heap/accounting.h"
#include "analysis/heap/mappings.h"
#include "analysis/heap/reorder.h"

ALWAYS_INLINE void free_at(struct live_heap *live_heap, struct process_heap *process_heap,
                           uint64_t address, const litl_event_t *event, struct block *was)
{
    uint32_t *link =
        process_heap->blocks.count ? blocks_link(&process_heap->blocks, address) : NULL;

    if (likely(link && *link)) {
        *was = *blocks_at(&process_heap->blocks, link);
        account_release(live_heap, process_heap, link, event, true);
    } else if (address) {
        account_stray_free(live_heap, process_heap, address, event);
    }
}

static void note_growth(struct live_heap *live_heap, const struct process_heap *process_heap,
                        struct block *block, const struct block *old)
{
    struct stack_total *stack_total = &live_heap->stack_totals.items[block->stack_total];
    uint64_t count = live_heap_weigh(process_heap, block).blocks;

    block->growths = MIN(old->growths + 1u, BLOCK_GROWTHS_MAX);
    stack_total->longest_growth = MAX(stack_total->longest_growth, (uint32_t)block->growths);
    amount_add(&stack_total->grown,
               (struct amount){count, block->address == old->address ? 0 : count * old->size});
}

static __attribute__((noinline)) void enter_rare(struct live_heap *live_heap,
                                                 struct process_heap *process_heap,
                                                 const litl_event_t *event)
{
    struct extent range = {event->address, end_of(event->address, event->size)};
    struct block old = {0}, *block;

    if (event->kind == LITL_KIND_REGION_ADD) {
        range_set_add(&process_heap->regions, range);
    } else if (event->kind == LITL_KIND_REGION_REMOVE) {
        range_set_cut(&process_heap->regions, range, NULL, NULL);
    } else if (event->kind == LITL_KIND_FREE_ALL) {
        for (size_t i = 0; i < process_heap->blocks.slots.count; i++)
            if (process_heap->blocks.slots.items[i].address)
                account_rare_release(live_heap, process_heap, &process_heap->blocks.slots.items[i],
                                     event);
        blocks_free(&process_heap->blocks);
    } else if (event->kind == LITL_KIND_FREE) {
        if (!reorder_takes_free(process_heap, event->address, event))
            free_at(live_heap, process_heap, event->address, event, &old);
    } else if (!event->address && (event->size || !event->old_address)) {
        if (event->size)
            account_failure(live_heap, process_heap, event);
    } else {
        if (!process_heap->open_mismatches ||
            !reorder_takes_free(process_heap, event->old_address, event))
            free_at(live_heap, process_heap, event->old_address, event, &old);
        if (!event->address)
            return;
        account_allocation(live_heap, process_heap, event, &block);
        if (old.address && block->size > old.size)
            note_growth(live_heap, process_heap, block, &old);
        if (process_heap->open_mismatches &&
            reorder_takes_allocation(live_heap, process_heap, event))
            account_rare_release(live_heap, process_heap, block, event);
    }
}

static void enter_other(struct live_heap *live_heap, struct process_heap *process_heap,
                        const litl_event_t *event)
{
    enum role role = role_of(event->name);

    if (role == ROLE_RESIDENT && !process_heap->is_gone) {
        live_heap->resident += event->values->u - process_heap->resident;
        live_heap->peak_resident = MAX(live_heap->peak_resident, live_heap->resident);
        process_heap->resident = event->values->u;
        process_heap->highest_resident =
            MAX(process_heap->highest_resident, process_heap->resident);
    } else if (role == ROLE_PAUSED || role == ROLE_RESUMED) {
        process_heap->was_paused = true;
    }
}

/* For a heap event that the fast path does not know. True if that is to take it after all. */
static __attribute__((noinline)) bool enter_unexpected(struct live_heap *live_heap,
                                                       struct process_heap *process_heap,
                                                       const litl_event_t *event)
{
    if (role_of(event->name) == ROLE_MAPPING_HEAP) {
        live_heap->heap_events += live_heap->is_mappings;
        if (!live_heap->is_mappings && event->kind < LITL_KIND_FREE && !event->address &&
            event->size)
            account_failed_mapping(live_heap, event);
        mappings_enter(live_heap, process_heap, event);
        return false;
    }
    if (!role_names_equal(event->name, live_heap->heap))
        return false;
    if (!process_heap->open_mismatches) {
        process_heap->heap_name = event->name;
        return true;
    }
    live_heap->heap_events++;
    enter_rare(live_heap, process_heap, event);
    return false;
}

void live_heap_pass(struct live_heap *live_heap, int64_t time)
{
    for (; live_heap->gone_count < live_heap->by_end.count; live_heap->gone_count++) {
        struct process_heap *process_heap = live_heap->by_end.items[live_heap->gone_count];

        if ((live_heap->next_end = process_heap->end) >= time)
            return;
        if (process_heap->is_frozen)
            continue;
        process_heap->is_gone = true;
        process_heap->gone_step = live_heap->step;
        process_heap->member->level.bytes -= process_heap->live.bytes;
        live_heap->level.bytes -= process_heap->live.bytes;
        live_heap->resident -= process_heap->resident;
        live_heap->mapped -= process_heap->mappings.bytes;
    }
    live_heap->next_end = INT64_MAX;
}

void live_heap_enter(struct live_heap *live_heap, const litl_event_t *event)
{
    struct process_heap *process_heap = live_heap->latest;
    struct block old, *block;

    /* A branch, so that the search for the block need not wait for four loads in a row. */
    if (unlikely(process_heap->process != ((const struct thread *)event->thread)->process))
        process_heap = live_heap->latest = live_heap_of_process(live_heap, event);
    if (unlikely(event->time > live_heap->next_end))
        live_heap_pass(live_heap, event->time);
    live_heap->step++;
    if (unlikely(process_heap->is_frozen))
        return;
    if (unlikely(event->kind < LITL_KIND_ALLOC || event->kind > LITL_KIND_FREE_ALL)) {
        enter_other(live_heap, process_heap, event);
        return;
    }
    if (unlikely(event->name != process_heap->heap_name) &&
        !enter_unexpected(live_heap, process_heap, event))
        return;
    live_heap->heap_events++;
    if (event->kind == LITL_KIND_FREE)
        free_at(live_heap, process_heap, event->address, event, &old);
    else if (likely(event->kind == LITL_KIND_ALLOC && event->address))
        account_allocation(live_heap, process_heap, event, &block);
    else
        enter_rare(live_heap, process_heap, event);
}
