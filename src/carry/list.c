/* Lists the carried events. */
#include <errno.h>

#include "base/radix_sort.h"
#include "carry/state.h"

/* Each event has an index: first the stored ones, then the ranges, then each heap's slots. The
 * items to sort have the time and the index, and lie together by thread. */
struct listing {
    struct carry *carry;
    struct pool pool;
    struct radix_item *items, *spare, *threads;
    const void **others; /* the stored events and the ranges */
    const struct heap **heaps, *recent;
    size_t stored_count, other_count, heap_count, count;
};

static void visit_store(const struct store *store,
                        void (*visit)(void *context, const struct carry_event *event),
                        void *context)
{
    for (const struct stored_event *stored = store->first; stored; stored = stored->next)
        visit(context, &stored->event);
}

void carry_visit_stored(struct carry *carry,
                        void (*visit)(void *context, const struct carry_event *event),
                        void *context)
{
    if (carry->mpi)
        carry_mpi_prepare(carry->mpi, &carry->store);
    visit_store(&carry->store, visit, context);
    MAP_FOR_EACH (struct thread_state, thread, &carry->threads) {
        visit_store(&thread->store, visit, context);
        for (const struct carry_span *span = carry_innermost(&thread->public); span;
             span = span->below)
            visit(context, &span->begin);
    }
}

static void count_event(void *count, const struct carry_event *event)
{
    (void)event;
    ++*(size_t *)count;
}

static void note_stored(void *context, const struct carry_event *event)
{
    struct listing *listing = context;
    int64_t order = (int64_t)(2 * event->number) + !carry_mpi_definition(event->code);

    if (listing->count < listing->stored_count)
        listing->items[listing->count++] =
            (struct radix_item){event->number ? order : INT64_MAX, event};
}

static void *take_array(struct listing *listing, size_t count, size_t size)
{
    return count <= SIZE_MAX / size ? pool_take(&listing->pool, count * size) : NULL;
}

/* The stored events are put in their threads' order here, which settles equal times. */
static bool index_events(struct listing *listing)
{
    struct carry *carry = listing->carry;

    carry_visit_stored(carry, count_event, &listing->stored_count);
    size_t most = listing->stored_count + carry->heaps.count, in_tables = 0;
    for (struct heap *heap = carry->heaps.first; heap; heap = heap->next) {
        table_settle(&heap->table);
        in_tables += heap->table.count;
    }
    if (!(listing->items = take_array(listing, most, sizeof *listing->items)) ||
        !(listing->spare = take_array(listing, most, sizeof *listing->spare)) ||
        !(listing->others = take_array(listing, most - in_tables, sizeof(void *))) ||
        !(listing->heaps = take_array(listing, carry->heaps.by_code.count, sizeof(void *))) ||
        !(listing->threads = take_array(listing, 2 * carry->threads.count, sizeof *listing->items)))
        return false;

    carry_visit_stored(carry, note_stored, listing);
    const struct radix_item *sorted = radix_sort(listing->items, listing->spare, listing->count);
    for (size_t i = 0; i < listing->count; i++)
        listing->others[i] = sorted[i].value;
    listing->other_count = listing->stored_count = listing->count;
    for (const struct heap *heap = carry->heaps.first; heap; heap = heap->next)
        HEAP_FOR_EACH_RANGE (range, heap)
            listing->others[listing->other_count++] = range;
    size_t index = listing->other_count;
    for (struct heap *heap = carry->heaps.first; heap; heap = heap->next) {
        listing->heaps[listing->heap_count++] = heap;
        heap->first_index = index;
        index += heap->table.fresh;
    }
    return true;
}

ALWAYS_INLINE void place(struct listing *listing, bool only_counts, uint32_t number, int64_t time,
                         size_t index)
{
    struct thread_state *thread = carry_find_thread(listing->carry, number);

    if (likely(thread) && !only_counts)
        listing->items[thread->listed] = (struct radix_item){time, (const void *)index};
    if (likely(thread))
        thread->listed++;
}

/* Blocks come first, since an event of the same time may name one. */
ALWAYS_INLINE void place_all(struct listing *listing, bool only_counts)
{
    for (const struct heap *heap = listing->carry->heaps.first; heap; heap = heap->next)
        TABLE_FOR_EACH (number, &heap->table) {
            const struct slot *slot = table_slot(&heap->table, number);

            place(listing, only_counts, slot->thread, slot->time, heap->first_index + number);
        }
    for (size_t i = listing->stored_count; i < listing->other_count; i++) {
        const struct range_node *range = listing->others[i];

        place(listing, only_counts, range->block.thread, range->block.time, i);
    }
    for (size_t i = 0; i < listing->stored_count; i++) {
        const struct carry_event *event = listing->others[i];

        place(listing, only_counts, event->thread->number, event->time, i);
    }
}

/* Gives the threads by number, each with `listed` at the end of its items. */
static const struct radix_item *group_by_thread(struct listing *listing)
{
    size_t count = 0, sum = 0;

    MAP_FOR_EACH (struct thread_state, thread, &listing->carry->threads) {
        thread->listed = 0;
        listing->threads[count++] = (struct radix_item){thread->public.number, thread};
    }
    const struct radix_item *threads =
        radix_sort(listing->threads, listing->threads + count, count);
    place_all(listing, true);
    for (size_t i = 0; i < count; i++) {
        struct thread_state *thread = (struct thread_state *)threads[i].value;

        sum += thread->listed;
        thread->listed = sum - thread->listed;
    }
    place_all(listing, false);
    return threads;
}

static const struct heap *heap_at(struct listing *listing, size_t index)
{
    size_t low = 0, high = listing->heap_count;

    if (likely(listing->recent &&
               index - listing->recent->first_index < listing->recent->table.fresh))
        return listing->recent;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        *(listing->heaps[middle]->first_index <= index ? &low : &high) = middle;
    }
    return listing->recent = listing->heaps[low];
}

static void describe_block(struct listing *listing, size_t index, struct carry_event *event,
                           uint64_t *words)
{
    const struct heap *heap;
    struct carry_block block;

    if (index >= listing->other_count) {
        heap = heap_at(listing, index);
        table_get_block(&heap->table, (uint32_t)(index - heap->first_index), &block);
    } else {
        block = ((const struct range_node *)listing->others[index])->block;
        heap = map_get(&listing->carry->heaps.by_code, block.heap);
    }
    bool is_region = index < listing->other_count && !heap->is_mappings;
    words[HEAP_ADDRESS] = block.address;
    words[HEAP_SIZE] = block.size;
    words[HEAP_STACK] = block.stack;
    words[HEAP_USABLE] = block.usable;
    words[HEAP_TYPE] = block.type;
    words[HEAP_FLAGS] = block.flags;
    event->time = block.time;
    event->code = heap->code;
    event->type = is_region ? RECORD_REGION_ADD : RECORD_ALLOC;
    event->word_count = 1 + (is_region                                     ? HEAP_STACK
                             : block.type || block.flags                   ? HEAP_FLAGS
                             : block.usable != heap_usual_size(block.size) ? HEAP_USABLE
                                                                           : HEAP_STACK);
}

static void prefetch(const struct listing *listing, size_t index)
{
    const struct heap *heap = listing->recent;

    if (heap && index - heap->first_index < heap->table.fresh)
        __builtin_prefetch(table_slot(&heap->table, (uint32_t)(index - heap->first_index)));
}

/* A log's blocks are in order already, so mostly only the few events after them need sorting. */
static const struct radix_item *sort_by_time(struct radix_item *items, struct radix_item *spare,
                                             size_t count)
{
    size_t sorted = MIN(count, 1);

    while (sorted < count && items[sorted - 1].key <= items[sorted].key)
        sorted++;
    size_t rest = count - sorted;
    if (rest > sorted)
        return radix_sort(items, spare, count);
    if (radix_sort(items + sorted, spare, rest) != spare)
        memcpy(spare, items + sorted, rest * sizeof *spare);
    while (rest) {
        size_t to = sorted + rest - 1;

        items[to] =
            sorted && items[sorted - 1].key > spare[rest - 1].key ? items[--sorted] : spare[--rest];
    }
    return items;
}

static int list_thread(struct listing *listing, struct carry_thread *thread,
                       const struct radix_item *items, size_t count,
                       int (*take)(void *context, const struct carry_event *event), void *context)
{
    enum { AHEAD = 16 };
    uint64_t words[HEAP_WORDS];
    struct carry_event block = {.thread = thread, .words = words};
    const struct carry_event *last = NULL;
    int result = 0;

    for (size_t i = 0; i < count && !result; i++) {
        size_t index = (size_t)items[i].value;

        if (index >= listing->stored_count) {
            prefetch(listing, (size_t)items[MIN(i + AHEAD, count - 1)].value);
            describe_block(listing, index, &block, words);
            result = take(context, &block);
            continue;
        }
        const struct carry_event *event = listing->others[index];
        if (!last || !event->number || event->number != last->number || event->code != last->code ||
            carry_mpi_definition(event->code))
            result = take(context, event);
        last = event;
    }
    return result;
}

int carry_list(struct carry *carry, int (*take)(void *context, const struct carry_event *event),
               void *context)
{
    struct listing listing = {carry, .pool.options = &carry->options};
    const struct radix_item *threads = index_events(&listing) ? group_by_thread(&listing) : NULL;
    int result = threads ? 0 : -ENOMEM;

    for (size_t i = 0, first = 0; !result && i < carry->threads.count; i++) {
        struct thread_state *thread = (struct thread_state *)threads[i].value;
        size_t count = thread->listed - first;

        result = list_thread(&listing, &thread->public,
                             sort_by_time(listing.items + first, listing.spare, count), count, take,
                             context);
        first += count;
    }
    pool_clear(&listing.pool);
    return result;
}
