/* Decides what each event means for a process's heap. */
#include "config.h"

#include "analysis/heap/process_heap.h"

#include "analysis/heap/accounting.h"
#include "analysis/heap/reorder.h"
#include "format/totals.h"
#include "read/cursor.h"

#define ROOMY_BUCKETS (1 << 20) /* for all processes together */

void process_heap_end_events(struct process_heap *heap)
{
    reorder_forget(heap);
    table_free(&heap->by_origin, NULL);
    free(heap->by_stack.items);
    memset(&heap->by_stack, 0, sizeof heap->by_stack);
    free(heap->freed_lately);
    heap->freed_lately = NULL;
    heap->event_name = NULL;
}

void process_heap_hand_to(struct process_heap *heap, struct process *child)
{
    size_t streams = 0;

    process_heap_end_events(heap);
    VEC_FOR_EACH (thread, &child->threads)
        for (const struct stream *at = thread->streams; at; at = at->sibling)
            streams++;
    heap->process = child;
    heap->has_threads = streams > 1;
    heap->clock_order = gaps_clock_order(child);
    heap->sample_interval = heap->is_malloc ? child->info.sample_interval : 0;
    heap->has_unknown_blocks =
        heap->sample_interval || process_lacks_blocks(child) || child->kept.is_summary;
}

void process_heap_open(struct process_heap *heap, struct process *process, const char *name,
                       const struct filter *filter, int64_t from)
{
    *heap = (struct process_heap){.filter = filter,
                                  .name = name,
                                  .from = from,
                                  .kept_from = INT64_MIN,
                                  .short_life = TOTALS_SHORT_LIFE,
                                  .is_malloc = role_of(name) == ROLE_MALLOC_HEAP,
                                  .is_mappings = role_of(name) == ROLE_MAPPING_HEAP,
                                  .picks_threads = filter->threads.patterns.count ||
                                                   filter->threads.numbers.count,
                                  .wants_thread = true,
                                  .blocks.roomy = ROOMY_BUCKETS / process->input->processes.count,
                                  .lowest = UINT64_MAX,
                                  .end = trace_set_end_time(process)};
    heap->has_failed = !vec_push(&heap->stack_totals, (struct stack_total){0});
    process_heap_hand_to(heap, process);
}

void process_heap_drop_blocks(struct process_heap *heap)
{
    process_heap_end_events(heap);
    blocks_free(&heap->blocks);
    table_free(&heap->touched.spans, free);
    heap->touched = (struct touched){0};
}

void process_heap_close(struct process_heap *heap)
{
    process_heap_drop_blocks(heap);
    range_set_free(&heap->regions);
    range_set_free(&heap->mappings);
    free(heap->stack_totals.items);
    change_log_free(&heap->changes);
}

void process_heap_disown(struct process_heap *heap)
{
    heap->blocks = (struct blocks){.roomy = heap->blocks.roomy};
    memset(&heap->stack_totals, 0, sizeof heap->stack_totals);
    memset(&heap->by_stack, 0, sizeof heap->by_stack);
    memset(&heap->changes, 0, sizeof heap->changes);
    heap->by_origin = heap->mismatches = (struct table){0};
    heap->touched = (struct touched){0};
    heap->regions = heap->mappings = (struct range_set){0};
    heap->freed_lately = NULL;
}

bool process_has_stepped_back(const struct process *process)
{
    VEC_FOR_EACH (thread, &process->threads)
        for (const struct stream *at = thread->streams; at; at = at->sibling)
            if (at->told_of_step)
                return true;
    return false;
}

static void make_freed_lately(struct process_heap *heap)
{
    if (!heap->freed_lately)
        heap->has_failed |= !(heap->freed_lately = calloc(FREED_LATELY, sizeof(uint64_t)));
}

void process_heap_recall_frees(struct process_heap *heap)
{
    struct report silent = {0}; /* the first reading has told of all trouble */
    struct cursor cursor = {.report = &silent};
    struct process_heap again;
    const litl_event_t *event;

    process_heap_open(&again, heap->process, heap->name, heap->filter, heap->from);
    make_freed_lately(&again);
    VEC_FOR_EACH (thread, &heap->process->threads)
        again.has_failed |= !cursor_add(&cursor, thread, INT64_MIN, false);
    while (!again.has_failed && again.step + 1 < heap->step && (event = cursor_next(&cursor)))
        process_heap_enter(&again, event);
    heap->has_failed |= again.has_failed || silent.lacked_memory || again.step + 1 < heap->step;
    heap->defers_frees = false;
    heap->freed_lately = again.freed_lately;
    again.freed_lately = NULL;
    process_heap_close(&again);
    cursor_free(&cursor);
}

ALWAYS_INLINE void free_at(struct process_heap *heap, uint64_t address, const litl_event_t *event,
                           struct block *was)
{
    uint32_t *link = heap->blocks.count ? blocks_link(&heap->blocks, address) : NULL;

    if (likely(link && *link)) {
        *was = *blocks_at(&heap->blocks, link);
        account_release(heap, link, event, true);
    } else if (address) {
        account_stray_free(heap, address, event);
    }
}

static __attribute__((noinline)) void enter_rare(struct process_heap *heap,
                                                 const litl_event_t *event)
{
    struct extent range = {event->address, end_of(event->address, event->size)};
    struct block old = {0}, *block;

    if (event->kind == LITL_KIND_REGION_ADD) {
        heap->has_failed |= !range_set_add(&heap->regions, range);
    } else if (event->kind == LITL_KIND_REGION_REMOVE) {
        heap->has_failed |= !range_set_cut(&heap->regions, range, NULL, NULL);
    } else if (event->kind == LITL_KIND_FREE_ALL) {
        for (size_t i = 0; i < heap->blocks.slots.count; i++)
            if (heap->blocks.slots.items[i].address)
                account_rare_release(heap, &heap->blocks.slots.items[i], event);
        blocks_free(&heap->blocks);
    } else if (event->kind == LITL_KIND_FREE) {
        if (!reorder_takes_free(heap, event->address, event))
            free_at(heap, event->address, event, &old);
    } else if (!event->address && (event->size || !event->old_address)) {
        if (event->size)
            account_failure(heap, event, LOGGED_FAILURE);
    } else {
        if (!heap->open_mismatches || !reorder_takes_free(heap, event->old_address, event))
            free_at(heap, event->old_address, event, &old);
        if (!event->address || !(block = account_allocation(heap, event)))
            return;
        if (old.address && block->size > old.size)
            account_growth(heap, block, &old);
        if (heap->open_mismatches && reorder_takes_allocation(heap, event))
            account_rare_release(heap, block, event);
    }
}

static __attribute__((noinline)) void enter_other(struct process_heap *heap,
                                                  const litl_event_t *event)
{
    enum role role = role_of(event->name);

    if (role == ROLE_RESIDENT) {
        process_heap_log(heap, event,
                         (struct heap_change){.kind = LOGGED_RESIDENT,
                                              .bytes = event->values->u - heap->resident});
        heap->resident = event->values->u;
        heap->highest_resident = MAX(heap->highest_resident, heap->resident);
    }
    heap->was_paused |= role == ROLE_PAUSED || role == ROLE_RESUMED;
}

/* For a heap event that the fast path does not know. True if that is to take it after all. */
static __attribute__((noinline)) bool enter_unexpected(struct process_heap *heap,
                                                       const litl_event_t *event)
{
    if (!heap->defers_frees)
        make_freed_lately(heap);
    if (heap->has_failed)
        return false;
    if (role_of(event->name) == ROLE_MAPPING_HEAP) {
        heap->heap_events += heap->is_mappings;
        account_mapping(heap, event);
        return false;
    }
    if (!role_names_equal(event->name, heap->name))
        return false;
    if (!heap->open_mismatches) {
        heap->event_name = event->name;
        return true;
    }
    heap->heap_events++;
    enter_rare(heap, event);
    return false;
}

void process_heap_enter(struct process_heap *heap, const litl_event_t *event)
{
    struct block old;

    heap->step++;
    if (unlikely(event->kind < LITL_KIND_ALLOC || event->kind > LITL_KIND_FREE_ALL)) {
        enter_other(heap, event);
        return;
    }
    if (unlikely(event->name != heap->event_name) && !enter_unexpected(heap, event))
        return;
    heap->heap_events++;
    if (event->kind == LITL_KIND_FREE)
        free_at(heap, event->address, event, &old);
    else if (likely(event->kind == LITL_KIND_ALLOC && event->address))
        account_allocation(heap, event);
    else
        enter_rare(heap, event);
}
