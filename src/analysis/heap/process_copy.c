/* Saves a process's heap as flat arrays, and builds it again from them. */
#include "config.h"

#include "analysis/heap/process_copy.h"

#include "analysis/common/arrays.h"
#include "analysis/heap/reorder.h"

#define SPAN_BYTES (TOUCHED_SPAN_PAGES / 8)

#define vec_bytes(vec) ((vec)->count * sizeof *(vec)->items)

struct saver {
    struct process_copy *copy;
    const struct process_copy *previous;
    struct piece_pool *pool;
};

size_t process_copy_size(const struct process_replay *replay)
{
    const struct process_heap *heap = replay->heap;

    return sizeof *heap + sizeof(struct process_copy) + vec_bytes(&heap->blocks.slots) +
           vec_bytes(&heap->stack_totals) + vec_bytes(&heap->by_stack) +
           vec_bytes(&replay->marks.counts) + heap->by_origin.capacity * sizeof(struct table_slot) +
           (heap->freed_lately ? FREED_LATELY * sizeof(uint64_t) : 0) +
           heap->touched.spans.count * (sizeof(uint64_t) + SPAN_BYTES) +
           heap->mismatches.count * (sizeof(uint64_t) + sizeof(struct mismatch));
}

static bool save(const struct saver *saver, enum copied_array which, const void *data, size_t size)
{
    return array_copy_make(&saver->copy->arrays[which], &saver->previous->arrays[which], data, size,
                           saver->pool);
}

/* For a table that was filled by table_add: each key, and then its block. */
static bool save_table(const struct saver *saver, enum copied_array which,
                       const struct table *table, size_t value_size)
{
    char *flat = array_alloc(table->count, sizeof(uint64_t) + value_size), *at = flat;

    for (size_t i = 0; flat && i < table->capacity; i++)
        if (table->slots[i].value)
            at = mempcpy(mempcpy(at, &table->slots[i].key, sizeof(uint64_t)), table->slots[i].value,
                         value_size);
    bool has_memory = flat && save(saver, which, flat, (size_t)(at - flat));
    free(flat);
    return has_memory;
}

static bool restore_table(const struct array_copy *copy, struct table *table, size_t value_size)
{
    char *flat = array_copy_restore(copy, 0);
    void *value = flat;

    for (size_t at = 0; value && at < copy->size; at += sizeof(uint64_t) + value_size)
        if ((value = table_add(table, load_host64(flat + at), value_size)))
            memcpy(value, flat + at + sizeof(uint64_t), value_size);
    bool has_memory = value;
    free(flat);
    return has_memory;
}

static bool save_ranges(const struct saver *saver, enum copied_array which,
                        const struct range_set *set)
{
    VEC(struct extent) flat = {0};
    bool has_memory = true;

    FOR_EACH_RANGE (at, set)
        has_memory = has_memory && vec_push(&flat, *at);
    has_memory = has_memory && save(saver, which, flat.items, vec_bytes(&flat));
    free(flat.items);
    return has_memory;
}

static bool restore_ranges(const struct array_copy *copy, struct range_set *set)
{
    struct extent *flat = array_copy_restore(copy, 0);
    bool has_memory = flat;

    for (size_t i = 0; has_memory && i < copy->size / sizeof *flat; i++)
        has_memory = range_set_add(set, flat[i]);
    free(flat);
    return has_memory;
}

bool process_copy_make(struct process_copy *copy, const struct process_copy *previous,
                       const struct process_replay *replay, struct piece_pool *pool)
{
    const struct process_heap *heap = replay->heap;
    const struct saver saver = {copy, previous, pool};

    copy->step = heap->step;
    copy->next = replay->next;
    copy->is_read = replay->is_read;
    return save(&saver, COPIED_HEAP, heap, sizeof *heap) &&
           save(&saver, COPIED_SLOTS, heap->blocks.slots.items, vec_bytes(&heap->blocks.slots)) &&
           save(&saver, COPIED_STACK_TOTALS, heap->stack_totals.items,
                vec_bytes(&heap->stack_totals)) &&
           save(&saver, COPIED_BY_STACK, heap->by_stack.items, vec_bytes(&heap->by_stack)) &&
           save(&saver, COPIED_BY_ORIGIN, heap->by_origin.slots,
                heap->by_origin.capacity * sizeof(struct table_slot)) &&
           save(&saver, COPIED_FREED_LATELY, heap->freed_lately,
                heap->freed_lately ? FREED_LATELY * sizeof(uint64_t) : 0) &&
           save_table(&saver, COPIED_TOUCHED, &heap->touched.spans, SPAN_BYTES) &&
           save_table(&saver, COPIED_MISMATCHES, &heap->mismatches, sizeof(struct mismatch)) &&
           save_ranges(&saver, COPIED_REGIONS, &heap->regions) &&
           save_ranges(&saver, COPIED_MAPPINGS, &heap->mappings) &&
           save(&saver, COPIED_MARK_COUNTS, replay->marks.counts.items,
                vec_bytes(&replay->marks.counts));
}

void process_copy_free(struct process_copy *copy, struct piece_pool *pool)
{
    for (size_t i = 0; i < COPIED_ARRAYS; i++)
        array_copy_free(&copy->arrays[i], pool);
}

static bool restore_members(const struct array_copy *arrays, const struct process_heap *saved,
                            struct process_heap *heap)
{
    if (saved->by_origin.capacity) {
        if (!(heap->by_origin.slots = array_copy_restore(&arrays[COPIED_BY_ORIGIN], 0)))
            return false;
        heap->by_origin.capacity = saved->by_origin.capacity;
        heap->by_origin.count = saved->by_origin.count;
    }
    return array_copy_restore_vec(&arrays[COPIED_STACK_TOTALS], &heap->stack_totals) &&
           array_copy_restore_vec(&arrays[COPIED_BY_STACK], &heap->by_stack) &&
           array_copy_restore_vec(&arrays[COPIED_SLOTS], &heap->blocks.slots) &&
           blocks_adopt_slots(&heap->blocks, &saved->blocks) &&
           (!saved->freed_lately ||
            (heap->freed_lately = array_copy_restore(&arrays[COPIED_FREED_LATELY], 0))) &&
           restore_table(&arrays[COPIED_TOUCHED], &heap->touched.spans, SPAN_BYTES) &&
           restore_table(&arrays[COPIED_MISMATCHES], &heap->mismatches, sizeof(struct mismatch)) &&
           restore_ranges(&arrays[COPIED_REGIONS], &heap->regions) &&
           restore_ranges(&arrays[COPIED_MAPPINGS], &heap->mappings);
}

bool process_copy_restore(const struct process_copy *copy, struct process_replay *replay,
                          int64_t time)
{
    struct process_heap *heap = replay->heap;
    struct process_heap *saved = array_copy_restore(&copy->arrays[COPIED_HEAP], 0);
    struct rank_total *rank_total = heap->rank_total;

    if (!saved)
        return false;
    process_heap_close(heap);
    *heap = *saved;
    process_heap_disown(heap);
    heap->rank_total = rank_total;
    replay->has_first = true;
    replay->first = time + 1;
    replay->next = copy->next;
    replay->is_read = copy->is_read;

    bool has_memory = restore_members(copy->arrays, saved, heap);
    free(saved);
    return has_memory;
}
