/* Follows chosen blocks, to find the frees of them among events that are otherwise left out. */
#include "config.h"

#include "read/cut/state.h"

static struct cut_range range_of(uint64_t start, uint64_t size)
{
    return (struct cut_range){start, start + MIN(MAX(size, 1), UINT64_MAX - start)};
}

void cut_add_block(struct cut *cut, const struct cut_event *event)
{
    const struct carry_event *stored = &event->stored;
    size_t first = stored->type == RECORD_REALLOC;
    uint64_t address = cut_word(stored, first + HEAP_ADDRESS);
    struct table *heap = table_get(&cut->blocks.heaps, stored->code);

    if (!address || (stored->type != RECORD_ALLOC && stored->type != RECORD_REALLOC))
        return;
    if (event->kind->role == ROLE_MAPPING_HEAP) {
        uint64_t size =
            MAX(cut_word(stored, first + HEAP_SIZE), cut_word(stored, first + HEAP_USABLE));

        cut->has_failed |= !vec_push(&cut->blocks.mappings, range_of(address, size));
    } else if (heap || (heap = table_add(&cut->blocks.heaps, stored->code, sizeof *heap))) {
        cut_mark(cut, heap, address);
    } else {
        cut->has_failed = true;
    }
}

/* Gives whether any mapping has lost a part. A size of 0 means a whole one. */
static bool unmap(struct cut *cut, uint64_t start, uint64_t size)
{
    struct cut_blocks *blocks = &cut->blocks;
    struct cut_range gone = range_of(start, size);
    bool has_cut = false;

    for (size_t i = blocks->mappings.count; i-- > 0;) {
        struct cut_range range = blocks->mappings.items[i];

        if (size ? range.end <= gone.start || range.start >= gone.end : range.start != start)
            continue;
        has_cut = true;
        blocks->mappings.items[i] = blocks->mappings.items[--blocks->mappings.count];
        if (size && range.start < gone.start)
            cut->has_failed |=
                !vec_push(&blocks->mappings, ((struct cut_range){range.start, gone.start}));
        if (size && range.end > gone.end)
            cut->has_failed |=
                !vec_push(&blocks->mappings, ((struct cut_range){gone.end, range.end}));
    }
    return has_cut;
}

bool cut_release_block(struct cut *cut, const struct cut_event *event, struct cut_release *release)
{
    const struct carry_event *stored = &event->stored;
    struct table *heap = table_get(&cut->blocks.heaps, stored->code);
    bool is_realloc = stored->type == RECORD_REALLOC, is_kept;
    uint64_t address = cut_word(stored, 0);

    *release = (struct cut_release){*event, {address, cut_word(stored, HEAP_SIZE)}};
    release->event.stored.words = release->words;
    release->event.stored.word_count = 2;
    if (stored->type == RECORD_ALLOC ||
        (is_realloc && !cut_word(stored, 1 + HEAP_ADDRESS) && cut_word(stored, 1 + HEAP_SIZE)))
        return false; /* a reallocation that fails frees nothing */
    if (stored->type == RECORD_REGION_ADD || stored->type == RECORD_REGION_REMOVE) {
        is_kept = true;
    } else if (stored->type == RECORD_FREE_ALL) {
        is_kept = heap && heap->count;
        if (is_kept)
            table_free(heap, NULL);
    } else if (event->kind->role == ROLE_MAPPING_HEAP) {
        release->event.stored.type = RECORD_FREE;
        if (is_realloc)
            release->words[HEAP_SIZE] = cut_word(stored, 1 + HEAP_OLD_SIZE);
        is_kept = unmap(cut, address, release->words[HEAP_SIZE]);
    } else {
        release->event.stored.word_count = 1;
        is_kept = heap && table_remove(heap, address);
    }
    release->event.bytes = (uint8_t)(8 * release->event.stored.word_count);
    return is_kept;
}

static void free_heap(void *heap)
{
    table_free(heap, NULL);
    free(heap);
}

void cut_free_blocks(struct cut_blocks *blocks)
{
    table_free(&blocks->heaps, free_heap);
    free(blocks->mappings.items);
    *blocks = (struct cut_blocks){0};
}
