/* Decides what each event means for a heap's blocks. */
#include "carry/heap.h"

/* An address whose allocations and frees do not alternate; see analysis/heap/reorder.h. */
struct mismatch {
    int64_t balance; /* allocations that lack their free; negative for the reverse */
    uint32_t thread;
};

struct heap *heaps_find(struct heaps *heaps, uint32_t code)
{
    const struct carry_options *options = heaps->pool.options;
    struct carry_definition definition = {0};
    struct heap *heap = heaps->recent;

    if (likely(heap && heap->code == code) || (heap = map_get(&heaps->by_code, code)))
        return heaps->recent = heap;
    if (heaps->by_code.count > heaps->most / 16 ||
        !(heap = pool_take_zeroed(&heaps->pool, sizeof *heap)))
        return NULL;
    if (!map_put(&heaps->by_code, &heaps->pool, code, heap)) {
        pool_give(&heaps->pool, heap, sizeof *heap);
        return NULL;
    }
    heap->code = code;
    heap->is_mappings = options->describe(options->context, code, &definition) &&
                        definition.kind == DEFINES_HEAP && definition.role == ROLE_MAPPING_HEAP;
    *(heaps->last ? &heaps->last->next : &heaps->first) = heap;
    return heaps->recent = heaps->last = heap;
}

void heaps_count_loss(struct heaps *heaps, uint64_t size)
{
    heaps->losses.blocks++;
    heaps->losses.bytes += size;
    heaps->losses.largest = MAX(heaps->losses.largest, size);
}

void heaps_tell_stray(const struct heaps *heaps, uint64_t address, const struct carry_event *event)
{
    heaps_tell(heaps, &(struct carry_block){address, .heap = event->code}, CARRY_STRAY, event);
}

static void forget_mismatches(struct heaps *heaps, struct heap *heap)
{
    MAP_FOR_EACH (struct mismatch, mismatch, &heap->mismatches)
        pool_give(&heaps->pool, mismatch, sizeof *mismatch);
    map_free(&heap->mismatches, &heaps->pool);
}

static void note_mismatch(struct heaps *heaps, struct heap *heap, uint64_t address,
                          const struct carry_event *event, int step)
{
    if (!heaps->has_threads)
        return;
    if (heap->mismatches.count > heaps->most / 4)
        forget_mismatches(heaps, heap);
    struct mismatch *mismatch = map_get(&heap->mismatches, address);
    if (!mismatch && (!(mismatch = pool_take_zeroed(&heaps->pool, sizeof *mismatch)) ||
                      !map_put(&heap->mismatches, &heaps->pool, address, mismatch))) {
        pool_give(&heaps->pool, mismatch, sizeof *mismatch);
        return;
    }
    if (mismatch->balance * step <= 0)
        *mismatch = (struct mismatch){.thread = event->thread->number};
    mismatch->balance += step;
    heap->mismatch_time = event->time;
}

/* Whether the event is the other half of a mismatch. */
static bool settles(struct heaps *heaps, struct heap *heap, uint64_t address,
                    const struct carry_event *event, int step)
{
    struct mismatch *mismatch = heap->mismatches.count ? map_get(&heap->mismatches, address) : NULL;

    if (!mismatch || mismatch->balance * step >= 0 ||
        (mismatch->thread == event->thread->number && !heaps->distrusts_clock))
        return false;
    if (!(mismatch->balance += step))
        pool_give(&heaps->pool, map_remove(&heap->mismatches, address), sizeof *mismatch);
    return true;
}

void heap_release(struct heaps *heaps, struct heap *heap, uint32_t *link, enum carry_change change,
                  const struct carry_event *event)
{
    if (heaps->observer) {
        struct carry_block block = {.heap = heap->code};

        table_get_block(&heap->table, *link, &block);
        heaps_tell(heaps, &block, change, event);
    }
    if (unlikely(heap->names.count))
        store_put(heaps->store, &heap->names, table_slot(&heap->table, *link)->address, NULL);
    table_unlink(&heap->table, link);
    heaps->count--;
}

/* False if there is no such block. A heap that is observed or has names is never a log. */
static bool release_at(struct heaps *heaps, struct heap *heap, uint64_t address,
                       enum carry_change change, const struct carry_event *event)
{
    if (heap->table.log) {
        bool was_live = log_remove(&heap->table, address);

        heaps->count -= was_live;
        return was_live;
    }
    uint32_t *link = table_find(&heap->table, address);
    if (link)
        heap_release(heaps, heap, link, change, event);
    return link;
}

static void take_free(struct heaps *heaps, struct heap *heap, uint64_t address,
                      const struct carry_event *event)
{
    if (!address || settles(heaps, heap, address, event, -1))
        return;
    if (!release_at(heaps, heap, address, CARRY_FREED, event)) {
        heaps_tell_stray(heaps, address, event);
        note_mismatch(heaps, heap, address, event, -1);
    }
}

static void take_allocation(struct heaps *heaps, struct heap *heap, struct carry_block *block,
                            const struct carry_event *event)
{
    if (unlikely(release_at(heaps, heap, block->address, CARRY_MISSED, event)))
        note_mismatch(heaps, heap, block->address, event, 1);
    heaps_tell(heaps, block, CARRY_CAME, event);
    if (settles(heaps, heap, block->address, event, 1)) {
        heaps_tell(heaps, block, CARRY_FREED, event);
    } else if (table_add_block(&heap->table, &heaps->pool, block)) {
        heaps->count++;
    } else {
        heaps_tell(heaps, block, CARRY_DROPPED, NULL);
        heaps_count_loss(heaps, block->size);
    }
}

static void free_all(struct heaps *heaps, struct heap *heap, const struct carry_event *event)
{
    struct block_table *table = &heap->table;
    /* An arena is soon full again, but one that has shrunk must not be searched for ever. */
    bool keeps_memory = table->count >= table->fresh / 8;

    table_end_log(table, &heaps->pool);
    TABLE_FOR_EACH (number, table)
        heap_release(heaps, heap, table_link(table, table_slot(table, number)->address),
                     CARRY_FREED, event);
    if (!keeps_memory)
        table_clear(table, &heaps->pool);
}

ALWAYS_INLINE struct heap_call call_of(const struct carry_event *event)
{
    bool has_old = event->type == RECORD_REALLOC && event->word_count;
    const uint64_t *words = event->words + has_old;
    unsigned count = event->word_count - has_old;

#define WORD(index) (count > (index) ? words[index] : 0)
    return (struct heap_call){
        {WORD(HEAP_ADDRESS), WORD(HEAP_SIZE),
         count > HEAP_USABLE ? words[HEAP_USABLE] : heap_usual_size(WORD(HEAP_SIZE)), event->time,
         event->code, event->thread->number, (uint32_t)WORD(HEAP_STACK), (uint32_t)WORD(HEAP_TYPE),
         .flags = (uint32_t)WORD(HEAP_FLAGS) & LITL_POINTER_FREE},
        has_old ? event->words[0] : 0,
        WORD(HEAP_OLD_SIZE)};
#undef WORD
}

static void take_call(struct heaps *heaps, struct heap *heap, const struct carry_event *event,
                      struct heap_call *call)
{
    if (unlikely(heap->mismatches.count) && event->time != heap->mismatch_time &&
        !heaps->distrusts_clock)
        forget_mismatches(heaps, heap);
    if (event->type == RECORD_FREE) {
        take_free(heaps, heap, call->block.address, event);
    } else if (event->type == RECORD_FREE_ALL) {
        free_all(heaps, heap, event);
    } else if (event->type > RECORD_FREE) {
        heap_take_region(heaps, heap, event, call);
    } else if (call->block.address || !call->block.size) { /* or else it has failed */
        take_free(heaps, heap, call->old_address, event);
        if (call->block.address)
            take_allocation(heaps, heap, &call->block, event);
    }
}

static void keep_to_limit(struct heaps *heaps)
{
    if (unlikely(heaps->count > heaps->most))
        heaps_drop_smallest(heaps, heaps->most - heaps->most / 4);
}

void heaps_take(struct heaps *heaps, const struct carry_event *event)
{
    struct heap *heap = heaps_find(heaps, event->code);
    struct heap_call call = call_of(event);

    if (unlikely(!heap)) {
        if (event->type < RECORD_FREE && call.block.address)
            heaps_count_loss(heaps, call.block.size);
    } else if (unlikely(heap->is_mappings)) {
        heap_take_mapping(heaps, heap, event, &call);
    } else {
        take_call(heaps, heap, event, &call);
    }
    keep_to_limit(heaps);
}

/* As in analysis/graph/collect.c, it names the smallest block at its address, and an empty type
 * leaves the one before it in force. */
void heaps_take_naming(struct heaps *heaps, const struct carry_event *event)
{
    uint64_t address = event->words[0], least = 0;
    struct heap *named = NULL;

    for (struct heap *heap = heaps->first; heap; heap = heap->next) {
        struct carry_block block;

        table_end_log(&heap->table, &heaps->pool);
        const uint32_t *link = table_find(&heap->table, address);
        if (!link)
            continue;
        table_get_block(&heap->table, *link, &block);
        if (!named || block.size < least) {
            named = heap;
            least = block.size;
        }
    }
    struct stored_event *naming = named ? store_add(heaps->store, event) : NULL;
    if (!naming)
        return;
    struct stored_event *earlier = map_get(&named->names, address);
    if (earlier && event->tail_size <= 1 && earlier->event.tail_size > 1) {
        store_remove(heaps->store, earlier->link);
        earlier->link = naming;
    } else {
        store_put(heaps->store, &named->names, address, naming);
    }
}

#define BUCKETS_AHEAD 16
#define SLOTS_AHEAD 8
#define CACHED_BLOCKS 8192

/* False unless it is a plain allocation, or the free of a block that is there. */
ALWAYS_INLINE bool tell_brief(struct heaps *heaps, const struct heap *heap,
                              const struct carry_brief *brief, uint32_t number)
{
    bool is_free = brief->size == CARRY_BRIEF_FREE;
    struct carry_thread thread = {.number = brief->thread};
    struct carry_block block = {brief->address,
                                carry_brief_size(brief->size),
                                carry_brief_usable(brief->size),
                                brief->time,
                                heap->code,
                                brief->thread,
                                .stack = brief->stack};

    if (unlikely(is_free == !number))
        return false;
    if (is_free)
        table_get_block(&heap->table, number, &block);
    heaps_tell(heaps, &block, is_free ? CARRY_FREED : CARRY_CAME,
               &(struct carry_event){.time = brief->time,
                                     .thread = &thread,
                                     .code = heap->code,
                                     .type = is_free ? RECORD_FREE : RECORD_ALLOC});
    return true;
}

ALWAYS_INLINE size_t take_hashed(struct heaps *heaps, struct heap *heap,
                                 const struct carry_brief *briefs, size_t count, bool is_observed)
{
    struct block_table *table = &heap->table;
    const uint32_t code = heap->code;
    const bool notes_mismatches = heaps->has_threads, prefetches = table->count > CACHED_BLOCKS;
    size_t i = 0;

    for (; i < count && briefs[i].heap == code; i++) {
        const struct carry_brief *brief = &briefs[i];

        if (prefetches && i + BUCKETS_AHEAD < count) {
            uint32_t number = *table_bucket(table, brief[SLOTS_AHEAD].address);

            __builtin_prefetch(table_bucket(table, brief[BUCKETS_AHEAD].address));
            __builtin_prefetch(table_slot(table, MAX(number, FIRST_SLOT)));
        }
        if (unlikely(!table_reserve(table, &heaps->pool)))
            break;
        uint32_t *link = table_link(table, brief->address);
        if (is_observed && !tell_brief(heaps, heap, brief, *link))
            break;
        if (brief->size == CARRY_BRIEF_FREE) {
            if (likely(*link))
                table_unlink(table, link);
            else if (notes_mismatches)
                break;
            continue;
        }
        if (unlikely(*link) && notes_mismatches)
            break;
        struct slot *slot = likely(!*link) ? table_insert(table, link) : table_slot(table, *link);
        slot->address = brief->address;
        slot->time = brief->time;
        slot->size = brief->size;
        slot->stack = brief->stack;
        slot->thread = brief->thread;
    }
    return i;
}

size_t heaps_take_briefs(struct heaps *heaps, const struct carry_brief *briefs, size_t count)
{
    struct heap *heap = heaps_find(heaps, briefs->heap);

    if (!heap || heap->is_mappings || heap->names.count || heap->mismatches.count)
        return 0;
    size_t before = heap->table.count;
    count = MIN(count, heaps->most - heaps->count + 1 + MIN(heaps->most / 16, 1024));
    if (heap->table.log) {
        count = log_take_briefs(&heap->table, &heaps->pool, briefs, count, heaps->has_threads);
    } else if (heaps->observer) {
        count = take_hashed(heaps, heap, briefs, count, true);
    } else {
        count = take_hashed(heaps, heap, briefs, MIN(count, 1024), false);
        if (!heaps->distrusts_clock)
            table_consider_log(&heap->table, &heaps->pool, count + 1);
    }
    heaps->count += heap->table.count - before;
    keep_to_limit(heaps);
    return count;
}
