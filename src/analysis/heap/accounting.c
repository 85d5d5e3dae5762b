/* The rare parts of a live heap's accounting: new stacks, unmatched frees and failures. */
#include "config.h"

#include "analysis/heap/accounting.h"

#include "analysis/heap/reorder.h"

/* Stacks are numbered closely, so most fit in an array. One that is far out must not stretch it. */
uint32_t account_find_stack_total(struct live_heap *live_heap, struct process_heap *process_heap,
                                  const litl_event_t *event)
{
    uint64_t kind = (uintptr_t)event->type_name * 2 + event->flags;
    uint64_t key = event->stack + kind * 0x9e3779b97f4a7c15u;
    uintptr_t number = (uintptr_t)table_get(&process_heap->stack_totals, key);
    bool is_new = !number;

    if (is_new) {
        must((number = live_heap->stack_totals.count) < UINT32_MAX);
        must_push(
            &live_heap->stack_totals,
            (struct stack_total){
                .process_heap = (uint32_t)(process_heap - live_heap->process_heaps),
                .origin = {process_heap->process, event->type_name, event->stack, event->flags}});
        process_heap->stack_total_count++;
    }
    if (!kind && event->stack / 32 < process_heap->stack_total_count + 8) {
        while (process_heap->by_stack.count <= event->stack)
            must_push(&process_heap->by_stack, 0);
        process_heap->by_stack.items[event->stack] = (uint32_t)number;
    } else if (is_new) {
        must(table_put(&process_heap->stack_totals, key, (void *)number));
    }
    return (uint32_t)number;
}

static bool is_wanted(const struct live_heap *live_heap, const litl_event_t *event)
{
    return event->time >= live_heap->from &&
           filter_wants_thread(live_heap->filter, (void *)event->thread);
}

void account_stray_free(struct live_heap *live_heap, struct process_heap *process_heap,
                        uint64_t address, const litl_event_t *event)
{
    struct counts *counts = &process_heap->member->counts;
    uint64_t key = freed_key(process_heap, address);
    bool is_repeated =
        !live_heap->is_mappings && *freed_lately(live_heap, key) == key &&
        !(process_heap->has_threads && process_heap->clock_order == CLOCK_CANNOT_ORDER);
    uint64_t *count = NULL;

    *freed_lately(live_heap, key) = key;
    if (is_wanted(live_heap, event)) {
        count = process_heap->process->has_parent && !is_repeated ? &counts->inherited
                                                                  : &counts->unmatched;
        ++*count;
        counts->repeated += is_repeated;
        if (is_repeated && !live_heap->first_repeated)
            live_heap->first_repeated = address;
    }
    if (!live_heap->is_mappings)
        reorder_note_stray_free(process_heap, address, event, count, is_repeated);
}

void account_missed_free(struct live_heap *live_heap, struct process_heap *process_heap,
                         uint32_t *link, const litl_event_t *event)
{
    uint64_t before = process_heap->member->counts.missed;

    account_release(live_heap, process_heap, link, event, false);
    if (!live_heap->is_mappings)
        reorder_note_missed_free(process_heap, event, process_heap->member->counts.missed - before);
}

static void add_failure(struct failure *failure, const litl_event_t *event)
{
    if (!failure->count++)
        failure->first_time = event->time;
    failure->largest = MAX(failure->largest, event->size);
}

void account_failure(struct live_heap *live_heap, struct process_heap *process_heap,
                     const litl_event_t *event)
{
    uint64_t key = (uint64_t)(process_heap - live_heap->process_heaps) << 32 | event->stack;
    uintptr_t number = (uintptr_t)table_get(&live_heap->failure_numbers, key);

    if (!is_wanted(live_heap, event))
        return;
    if (!number) {
        must_push(
            &live_heap->failures,
            (struct failure){.origin = {process_heap->process, event->type_name, event->stack, 0}});
        must(table_put(&live_heap->failure_numbers, key,
                       (void *)(number = live_heap->failures.count)));
    }
    add_failure(&live_heap->failures.items[number - 1], event);
    process_heap->member->counts.failed++;
}

void account_failed_mapping(struct live_heap *live_heap, const litl_event_t *event)
{
    if (is_wanted(live_heap, event))
        add_failure(&live_heap->failed_mappings, event);
}

void account_rare_allocation(struct live_heap *live_heap, struct process_heap *process_heap,
                             const litl_event_t *event)
{
    struct block *block;

    account_allocation(live_heap, process_heap, event, &block);
}

void account_rare_release(struct live_heap *live_heap, struct process_heap *process_heap,
                          struct block *block, const litl_event_t *event)
{
    account_release(live_heap, process_heap, blocks_link(&process_heap->blocks, block->address),
                    event, true);
}
