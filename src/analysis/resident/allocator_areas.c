/* Claims the allocator's memory. Its own mappings are not recorded, so they are known by their
 * shape, their names, or the blocks that they have held. */
#include "config.h"

#include "analysis/resident/areas.h"
#include "base/path.h"
#include "read/stacks.h"

struct area areas_of_allocator(const struct areas *areas, struct extent extent, const char *name)
{
    return (struct area){
        extent, .item = item_named(
                    areas->sampled->lacks_blocks ? RESIDENT_UNKNOWN_HEAP : RESIDENT_FREE, name)};
}

static const struct block *first_block_from(const struct blocks *blocks, uint64_t address)
{
    size_t low = 0;

    for (size_t high = blocks->slots.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (blocks->slots.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < blocks->slots.count ? &blocks->slots.items[low] : NULL;
}

bool areas_have_block(const struct areas *areas, struct extent extent)
{
    const struct block *block = first_block_from(&areas->sampled->heap->blocks, extent.start);

    return block && block->address < extent.end;
}

static bool has_block_among_others(const struct process_heap *heap, struct extent extent)
{
    const struct block *at = first_block_from(&heap->blocks, extent.start);

    for (;
         at && at < heap->blocks.slots.items + heap->blocks.slots.count && at->address < extent.end;
         at++)
        if (!block_stands_alone(heap, at) && block_end(at) % heap->process->page_size)
            return true;
    return false;
}

static bool has_other_allocator(const struct process *process)
{
    static const char *const names[] = {
        "libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc_proxy",
        "libsnmalloc", "librpmalloc", "libhoard"};

    VEC_FOR_EACH (module, &process->modules)
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (!strncmp(path_base(module->path), names[i], strlen(names[i])))
                return true;
    return false;
}

/* The pages that any but a large block has covered. */
static bool find_used(const struct process_heap *heap, struct range_set *used)
{
    const struct table *spans = &heap->touched.spans;

    for (size_t i = 0; i < spans->capacity; i++) {
        const uint64_t *bits = spans->slots[i].value;

        for (uint64_t page = 0; bits && page < TOUCHED_SPAN_PAGES; page++) {
            uint64_t first = page, base = spans->slots[i].key * TOUCHED_SPAN_PAGES;

            while (page < TOUCHED_SPAN_PAGES && bits[page / 64] >> page % 64 & 1)
                page++;
            if (page > first && !range_set_add(used, (struct extent){(base + first) * PAGE_BYTES,
                                                                     (base + page) * PAGE_BYTES}))
                return false;
        }
    }
    return true;
}

static bool overlaps(const struct range_set *set, struct extent extent)
{
    const struct extent *next = range_set_find(set, extent.start);

    return next && next->start < extent.end;
}

/* glibc reserves an aligned stretch for a thread's arena, and makes its start writable. */
static bool is_arena(const struct sampled_heap *sampled, const struct page_mapping *mapping,
                     const struct range_set *used)
{
    uint64_t size = sampled->process->word_size == 4 ? 1 << 20 : 64 << 20;
    const struct page_mapping *rest = page_sample_mapping_at(&sampled->sample, mapping->end);

    if (mapping->start % size || !(mapping->flags & PAGES_WRITABLE))
        return false;
    return (rest && mapping_is_private_memory(rest) && !(rest->flags & PAGES_READABLE) &&
            !(rest->end % size)) ||
           overlaps(used, (struct extent){mapping->start,
                                          MIN(mapping->end, end_of(mapping->start, size))});
}

/* glibc gives a large block a mapping of its own, which the kernel may join to a stranger's. So
 * only with another allocator does such a block tell whose the rest is. */
void areas_claim_allocator(struct areas *areas)
{
    const struct sampled_heap *sampled = areas->sampled;
    bool is_other = has_other_allocator(sampled->process);
    struct range_set used = {0};

    areas->has_failed |= !find_used(sampled->heap, &used);
    VEC_FOR_EACH (mapping, &sampled->sample.mappings) {
        struct extent extent = {mapping.start, mapping.end};
        const char *name = NULL;

        if (mapping.kind == PAGES_IN_HEAP)
            name = "the main heap (brk)";
        else if (!mapping_is_private_memory(&mapping))
            continue;
        else if (!is_other && is_arena(sampled, &mapping, &used))
            name = "threads' arenas";
        else if (has_block_among_others(sampled->heap, extent) ||
                 (is_other &&
                  (overlaps(&used, extent) || overlaps(&sampled->large_blocks, extent) ||
                   (mapping.path && strstr(mapping.path, "malloc")))))
            name = "the allocator's mappings";
        if (name)
            areas_claim(areas, areas_of_allocator(areas, extent, name));
    }
    range_set_free(&used);
    FOR_EACH_RANGE (range, &sampled->changing) {
        const struct page_mapping *home = page_sample_mapping_at(&sampled->sample, range->start);

        if (home && mapping_is_private_memory(home))
            areas_claim(areas,
                        (struct area){{range->start, MIN(range->end, home->end)},
                                      .item = item_named(RESIDENT_UNKNOWN_HEAP,
                                                         "what came or went during the sample")});
    }
}
