/* Enters mappings in a live heap. */
#include "config.h"

#include "analysis/heap/mappings.h"

#include "analysis/heap/accounting.h"

struct cutting {
    struct live_heap *live_heap;
    struct process_heap *process_heap;
    const litl_event_t *event;
};

/* A mapping can lose a part, and go on as one block or two. */
static void cut_mapping(void *context, struct extent whole, struct extent part)
{
    const struct cutting *cutting = context;
    struct live_heap *live_heap = cutting->live_heap;
    struct process_heap *process_heap = cutting->process_heap;
    struct block *block = blocks_find(&process_heap->blocks, whole.start);
    const struct extent pieces[] = {{whole.start, part.start}, {part.end, whole.end}};

    if (!block)
        return;
    struct block old = *block;
    if (whole.start == part.start && whole.end == part.end) {
        account_rare_release(live_heap, process_heap, block, cutting->event);
        return;
    }
    if (live_heap->watch)
        live_heap->watch(live_heap->watcher, process_heap, block, false, cutting->event);
    if (old.stack_total)
        account_live(live_heap, process_heap, block, UINT64_MAX);
    blocks_remove(&process_heap->blocks, blocks_link(&process_heap->blocks, old.address));
    for (const struct extent *at = pieces; at < pieces + 2; at++) {
        struct block piece = old;

        if (at->start == at->end)
            continue;
        piece.address = at->start;
        piece.size = MIN(at->end, MAX(at->start, end_of(old.address, old.size))) - at->start;
        piece.slack = (uint32_t)(at->end - at->start - piece.size);
        if (piece.stack_total)
            account_live(live_heap, process_heap, &piece, 1);
        block = blocks_add(&process_heap->blocks,
                           blocks_prepare(&process_heap->blocks, piece.address), piece.address);
        piece.next = block->next;
        *block = piece;
        if (live_heap->watch)
            live_heap->watch(live_heap->watcher, process_heap, block, true, cutting->event);
    }
}

void mappings_enter(struct live_heap *live_heap, struct process_heap *process_heap,
                    const litl_event_t *event)
{
    struct cutting cutting = {live_heap, process_heap, event};
    ranges_fn *on_cut = live_heap->is_mappings ? cut_mapping : NULL;
    bool is_free = event->kind == LITL_KIND_FREE;
    uint64_t start = is_free ? event->address : event->old_address,
             before = process_heap->mappings.bytes;
    struct extent old = {start, end_of(start, is_free ? event->size : event->old_size)};
    struct extent new = {event->address,
                         end_of(event->address, MAX(MAX(event->size, event->usable_size), 1))};
    const struct extent *known = range_set_find(&process_heap->mappings, start);

    if (event->kind > LITL_KIND_FREE || !event->address) {
        if (on_cut && event->kind < LITL_KIND_FREE)
            account_failure(live_heap, process_heap, event);
        return;
    }
    if (old.start == old.end && known && known->start == start)
        old = *known;
    if (start && !range_set_cut(&process_heap->mappings, old, on_cut, &cutting) && on_cut)
        account_stray_free(live_heap, process_heap, start, event);
    if (!is_free) {
        range_set_cut(&process_heap->mappings, new, on_cut, &cutting); /* as MAP_FIXED does */
        range_set_add(&process_heap->mappings, new);
        if (on_cut)
            account_rare_allocation(live_heap, process_heap, event);
    }
    if (!process_heap->is_gone)
        live_heap->mapped += process_heap->mappings.bytes - before;
    live_heap->peak_mapped = MAX(live_heap->peak_mapped, live_heap->mapped);
}
