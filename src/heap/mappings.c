/* Enters mappings in a ledger. */
#include "config.h"

#include "heap/mappings.h"

struct cutting {
    struct ledger *ledger;
    struct space *space;
    const litl_event_t *event;
};

/* A mapping can lose a part, and go on as one block or two. */
static void cut_mapping(void *context, struct extent whole, struct extent part)
{
    const struct cutting *cutting = context;
    struct ledger *ledger = cutting->ledger;
    struct space *space = cutting->space;
    struct block *block = blocks_find(&space->blocks, whole.start);
    const struct extent pieces[] = {{whole.start, part.start}, {part.end, whole.end}};

    if (!block)
        return;
    struct block old = *block;
    if (whole.start == part.start && whole.end == part.end) {
        ledger_release(ledger, space, block, cutting->event);
        return;
    }
    if (ledger->watch)
        ledger->watch(ledger->watcher, space, block, false, cutting->event);
    if (old.account)
        ledger_post(ledger, space, block, UINT64_MAX);
    blocks_remove(&space->blocks, blocks_link(&space->blocks, old.address));
    for (const struct extent *at = pieces; at < pieces + 2; at++) {
        struct block piece = old;

        if (at->start == at->end)
            continue;
        piece.address = at->start;
        piece.size = MIN(at->end, MAX(at->start, end_of(old.address, old.size))) - at->start;
        piece.slack = (uint32_t)(at->end - at->start - piece.size);
        if (piece.account)
            ledger_post(ledger, space, &piece, 1);
        block = blocks_add(&space->blocks, blocks_prepare(&space->blocks, piece.address),
                           piece.address);
        piece.next = block->next;
        *block = piece;
        if (ledger->watch)
            ledger->watch(ledger->watcher, space, block, true, cutting->event);
    }
}

void mappings_enter(struct ledger *ledger, struct space *space, const litl_event_t *event)
{
    struct cutting cutting = {ledger, space, event};
    ranges_fn *on_cut = ledger->is_mappings ? cut_mapping : NULL;
    bool is_free = event->kind == LITL_KIND_FREE;
    uint64_t start = is_free ? event->address : event->old_address, before = space->mappings.bytes;
    struct extent old = {start, end_of(start, is_free ? event->size : event->old_size)};
    struct extent new = {event->address,
                         end_of(event->address, MAX(MAX(event->size, event->usable_size), 1))};
    const struct extent *known = range_set_find(&space->mappings, start);

    if (event->kind > LITL_KIND_FREE || !event->address) {
        if (on_cut && event->kind < LITL_KIND_FREE)
            ledger_count_failure(ledger, space, event);
        return;
    }
    if (old.start == old.end && known && known->start == start)
        old = *known;
    if (start && !range_set_cut(&space->mappings, old, on_cut, &cutting) && on_cut)
        ledger_count_stray_free(ledger, space, start, event);
    if (!is_free) {
        range_set_cut(&space->mappings, new, on_cut, &cutting); /* as MAP_FIXED does */
        range_set_add(&space->mappings, new);
        if (on_cut)
            ledger_allocate(ledger, space, event);
    }
    if (!space->is_gone)
        ledger->mapped += space->mappings.bytes - before;
    ledger->peak_mapped = MAX(ledger->peak_mapped, ledger->mapped);
}
