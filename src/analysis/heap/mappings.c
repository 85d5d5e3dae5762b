/* Enters mappings in a process's heap. */
#include "config.h"

#include "analysis/heap/accounting.h"

struct cutting {
    struct process_heap *heap;
    const litl_event_t *event;
};

/* A mapping can lose a part, and go on as one block or two. */
static void cut_mapping(void *context, struct extent whole, struct extent part)
{
    struct process_heap *heap = ((struct cutting *)context)->heap;
    const litl_event_t *event = ((struct cutting *)context)->event;
    struct block *block = blocks_find(&heap->blocks, whole.start);
    const struct extent pieces[] = {{whole.start, part.start}, {part.end, whole.end}};

    if (!block)
        return;
    struct block old = *block;
    if (whole.start == part.start && whole.end == part.end) {
        account_rare_release(heap, block, event);
        return;
    }
    if (heap->watch)
        heap->watch(heap->watcher, heap, block, false, event);
    if (old.stack_total)
        account_live(heap, block, event, UINT64_MAX);
    blocks_remove(&heap->blocks, blocks_link(&heap->blocks, old.address));
    for (const struct extent *at = pieces; at < pieces + 2; at++) {
        struct block piece = old;

        if (at->start == at->end || (heap->has_failed |= !blocks_reserve(&heap->blocks)))
            continue;
        piece.address = at->start;
        piece.size = MIN(at->end, MAX(at->start, end_of(old.address, old.size))) - at->start;
        piece.slack = (uint32_t)(at->end - at->start - piece.size);
        if (piece.stack_total)
            account_live(heap, &piece, event, 1);
        block = blocks_add(&heap->blocks, blocks_link(&heap->blocks, piece.address), piece.address);
        piece.next = block->next;
        *block = piece;
        if (heap->watch)
            heap->watch(heap->watcher, heap, block, true, event);
    }
}

void account_mapping(struct process_heap *heap, const litl_event_t *event)
{
    struct cutting cutting = {heap, event};
    struct range_set *mappings = &heap->mappings;
    ranges_fn *on_cut = heap->is_mappings ? cut_mapping : NULL;
    bool is_free = event->kind == LITL_KIND_FREE;
    uint64_t start = is_free ? event->address : event->old_address, before = mappings->bytes;
    struct extent old = {start, end_of(start, is_free ? event->size : event->old_size)};
    struct extent new = {event->address,
                         end_of(event->address, MAX(MAX(event->size, event->usable_size), 1))};
    const struct extent *known = range_set_find(mappings, start);

    if (event->kind > LITL_KIND_FREE || !event->address) {
        if (event->kind < LITL_KIND_FREE && (on_cut || event->size))
            account_failure(heap, event, on_cut ? LOGGED_FAILURE : LOGGED_FAILED_MAPPING);
        return;
    }
    if (old.start == old.end && known && known->start == start)
        old = *known;
    bool has_memory = !start || range_set_cut(mappings, old, on_cut, &cutting);
    if (start && on_cut && mappings->bytes == before)
        account_stray_free(heap, start, event);
    if (!is_free) { /* it replaces what it overlaps, as MAP_FIXED does */
        has_memory &=
            range_set_cut(mappings, new, on_cut, &cutting) && range_set_add(mappings, new);
        if (on_cut)
            account_allocation(heap, event);
    }
    heap->has_failed |= !has_memory;
    process_heap_log(
        heap, event,
        (struct heap_change){.kind = LOGGED_MAPPED, .bytes = mappings->bytes - before});
}
