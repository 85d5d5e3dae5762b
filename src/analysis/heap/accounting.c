/* The rare parts of a process's accounting: new stacks, unmatched frees and failures. */
#include "config.h"

#include "analysis/heap/accounting.h"

#include <math.h>

#include "analysis/common/arrays.h"
#include "analysis/heap/reorder.h"

/* The count is rounded by a hash of the block: without bias, and the same way when it is freed. */
struct amount live_heap_estimate(const struct process_heap *heap, const struct block *block)
{
    double weight = -1 / expm1(-(double)block->size / (double)heap->sample_interval);
    double dither = (double)((block->address ^ (uint64_t)block->time) * 0x9e3779b97f4a7c15u >> 40);

    return (struct amount){(uint64_t)MIN(weight + dither / (1 << 24), 1e18),
                           (uint64_t)MIN(weight * (double)block->size + 0.5, 1e18)};
}

/* Stacks are numbered closely, so most fit in an array. One that is far out must not stretch it. */
uint32_t account_find_stack_total(struct process_heap *heap, const litl_event_t *event)
{
    uint64_t kind = (uintptr_t)event->type_name * 2 + event->flags;
    uint64_t key = event->stack + kind * 0x9e3779b97f4a7c15u;
    uintptr_t number = (uintptr_t)table_get(&heap->by_origin, key);
    bool is_new = !number;

    if (is_new) {
        struct stack_total new = {
            .process_heap = (uint32_t)heap->process->index,
            .origin = {heap->process, event->type_name, event->stack, event->flags}};

        number = heap->stack_totals.count;
        if (number == heap->stack_totals.capacity &&
            vec_reserve(&heap->stack_totals,
                        blocks_capacity_for(&heap->blocks, number + 1, sizeof new)))
            array_prefer_huge_pages(heap->stack_totals.items);
        if ((heap->has_failed |= number == UINT32_MAX || number == heap->stack_totals.capacity))
            return 0;
        heap->stack_totals.items[heap->stack_totals.count++] = new;
        process_heap_log(heap, event,
                         (struct heap_change){.kind = LOGGED_NEW_STACK, .stack = (uint32_t)number});
    }
    if (!kind && event->stack / 32 < heap->stack_totals.count + 7) {
        while (heap->by_stack.count <= event->stack)
            if ((heap->has_failed |= !vec_push(&heap->by_stack, 0)))
                return 0;
        heap->by_stack.items[event->stack] = (uint32_t)number;
    } else if (is_new) {
        heap->has_failed |= !table_put(&heap->by_origin, key, (void *)number);
    }
    return (uint32_t)number;
}

void account_stray_free(struct process_heap *heap, uint64_t address, const litl_event_t *event)
{
    struct counts *counts = &heap->counts;

    /* A carried realloc has given up a block that is long gone. */
    if (event->time < heap->process->info.kept_from)
        return;
    if (process_lacks_blocks(heap->process)) {
        if (!heap->is_mappings)
            reorder_note_stray_free(heap, address, event, STRAY_UNCOUNTED, false);
        return;
    }
    if (heap->defers_frees && !heap->is_mappings)
        process_heap_recall_frees(heap);
    bool is_repeated = heap->freed_lately && !heap->is_mappings &&
                       *freed_lately(heap, address) == address &&
                       !(heap->has_threads && heap->clock_order == CLOCK_CANNOT_ORDER);
    enum stray_count count = STRAY_UNCOUNTED;

    if (heap->freed_lately)
        *freed_lately(heap, address) = address;
    if (is_counted(heap, event)) {
        count = heap->process->has_parent && !is_repeated ? STRAY_INHERITED : STRAY_UNMATCHED;
        ++*stray_count_in(counts, count);
        if (is_repeated && !counts->repeated++) {
            heap->first_repeated = address;
            heap->first_repeated_time = event->time;
        }
    }
    if (!heap->is_mappings)
        reorder_note_stray_free(heap, address, event, count, is_repeated);
}

void account_missed_free(struct process_heap *heap, uint32_t *link, const litl_event_t *event)
{
    uint64_t before = heap->counts.missed;

    account_release(heap, link, event, false);
    if (!heap->is_mappings)
        reorder_note_missed_free(heap, event, heap->counts.missed - before);
}

void account_failure(struct process_heap *heap, const litl_event_t *event, enum change_kind kind)
{
    if (!is_counted(heap, event))
        return;
    heap->counts.failed += kind == LOGGED_FAILURE;
    process_heap_log(
        heap, event,
        (struct heap_change){
            .kind = kind, .bytes = event->size, .name = event->type_name, .stack = event->stack});
}

void account_rare_release(struct process_heap *heap, struct block *block, const litl_event_t *event)
{
    account_release(heap, blocks_link(&heap->blocks, block->address), event, true);
}
