/* Does what accounting.h does, but adds to the process's own figures only once for a whole run of
 * events, and asks for the memory of later events ahead. */
#include "config.h"

#include "analysis/heap/plain_events.h"

#include "analysis/heap/accounting.h"

#define BLOCKS_IN_CACHE 16384
#define STACK_TOTALS_IN_CACHE 8192
#define PREFETCH_DISTANCE 16

/* What a run has changed so far. */
struct changes {
    int64_t bytes;
    int64_t room; /* how far `bytes` can rise with no new peak of any kind */
    uint64_t slack, frees;
    struct amount allocated;
};

static int64_t room_below(uint64_t peak, uint64_t bytes)
{
    return peak < bytes ? INT64_MIN : (int64_t)MIN(peak - bytes, INT64_MAX);
}

ALWAYS_INLINE void add_bytes(struct process_heap *heap, struct changes *changes, bool logs)
{
    uint64_t bytes = (uint64_t)changes->bytes;

    heap->live.bytes += bytes;
    heap->usable += bytes;
    heap->job.bytes += logs ? 0 : bytes;
    heap->rank.bytes += logs ? 0 : bytes;
    changes->bytes = 0;
}

ALWAYS_INLINE int64_t find_room(const struct process_heap *heap)
{
    return MIN(room_below(MIN(heap->job.peak, heap->highest), heap->job.bytes),
               room_below(heap->rank.peak, heap->rank.bytes));
}

/* The caller has made room in the log. */
ALWAYS_INLINE struct stack_total *change_live(struct process_heap *heap, uint32_t number,
                                              struct amount change, int64_t time, uint64_t step,
                                              bool logs)
{
    struct stack_total *total = &heap->stack_totals.items[number];

    keep_at_peak(&total->at_peak, &heap->job, total);
    keep_at_peak(&total->at_own_peak, &heap->rank, total);
    amount_add(&total->live, change);
    if (logs)
        heap->changes.items[heap->changes.count++] = (struct heap_change){
            time, step, change.bytes, .blocks = change.blocks, .stack = number};
    return total;
}

ALWAYS_INLINE void release(struct process_heap *heap, struct blocks *blocks,
                           struct changes *changes, uint32_t *link, const struct heap_event *event,
                           uint64_t step, bool is_free, bool logs)
{
    const struct block *block = blocks_at(blocks, link);
    uint64_t size = block->size, life = (uint64_t)event->time - (uint64_t)block->time;
    uint64_t is_short = is_free && life <= heap->short_life;
    struct stack_total *total = change_live(
        heap, block->stack_total, (struct amount){UINT64_MAX, -size}, event->time, step, logs);

    changes->bytes -= (int64_t)size;
    changes->slack -= block->slack;
    changes->frees++;
    heap->lifetimes[class_of(life)]++;
    amount_add(&total->short_lived, (struct amount){is_short, size & -is_short});
    if (unlikely(block->thread != (event->thread & BLOCK_THREAD_MASK)))
        amount_add(&total->freed_elsewhere, (struct amount){1, size});
    if (likely(heap->freed_lately))
        *freed_lately(heap, block->address) = block->address;
    blocks_remove(blocks, link);
}

ALWAYS_INLINE struct block *allocate(struct process_heap *heap, struct blocks *blocks,
                                     struct changes *changes, uint32_t *link, uint32_t number,
                                     const struct heap_event *event, uint64_t step, bool logs)
{
    uint64_t address = event->address, size = event->size;
    struct amount amount = {1, size};
    struct block *block = blocks_add(blocks, link, address);

    *block = (struct block){address,
                            size,
                            event->time,
                            number,
                            event->slack,
                            block->next,
                            event->thread & BLOCK_THREAD_MASK,
                            0};
    amount_add(&change_live(heap, number, amount, event->time, step, logs)->allocated, amount);
    amount_add(&changes->allocated, amount);
    amount_add(&heap->sizes[class_of(size)], amount);
    changes->bytes += (int64_t)size;
    changes->slack += event->slack;
    if (unlikely(address < heap->lowest))
        heap->lowest = address;
    if (!touched_add(&heap->touched, address >> PAGE_BITS,
                     (address + size - (size > 0)) >> PAGE_BITS))
        heap->has_failed = true;
    if (!logs && changes->bytes > changes->room) {
        add_bytes(heap, changes, logs);
        account_note_peaks(heap, step, event->time);
        changes->room = find_room(heap);
    }
    return block;
}

/* 0 if it is not in the array yet. */
ALWAYS_INLINE uint32_t known_stack_total(const struct process_heap *heap, uint32_t stack)
{
    return likely(stack < heap->by_stack.count) ? heap->by_stack.items[stack] : 0;
}

ALWAYS_INLINE bool can_release(const struct blocks *blocks, const uint32_t *link)
{
    return *link && blocks_at(blocks, link)->stack_total &&
           blocks_at(blocks, link)->size <= UINT32_MAX;
}

ALWAYS_INLINE bool reallocate(struct process_heap *heap, struct blocks *blocks,
                              struct changes *changes, const struct heap_event *event,
                              uint64_t old_address, uint64_t step, bool logs)
{
    uint32_t number = known_stack_total(heap, event->stack);
    uint32_t *link = blocks_link(blocks, old_address);
    struct block old = {0};

    if (!number || (old_address ? !can_release(blocks, link) : !blocks->spare) ||
        (event->address != old_address && *blocks_link(blocks, event->address)))
        return false;
    if (old_address) {
        old = *blocks_at(blocks, link);
        release(heap, blocks, changes, link, event, step, false, logs);
    }
    struct block *block = allocate(heap, blocks, changes, blocks_link(blocks, event->address),
                                   number, event, step, logs);
    if (old_address && block->size > old.size)
        account_growth(heap, block, &old);
    return true;
}

/* A free waits for its bucket and then for its block; an allocation for its stack's total. Any form
 * of event gives addresses that are safe to read. */
ALWAYS_INLINE uint32_t *prefetch_far(const struct process_heap *heap, const struct blocks *blocks,
                                     const struct heap_event *event, bool of_stacks)
{
    uint32_t *bucket = blocks_bucket(blocks, event->address);

    __builtin_prefetch(bucket);
    if (of_stacks) {
        const struct stack_total *total =
            &heap->stack_totals.items[known_stack_total(heap, event->stack)];

        __builtin_prefetch(total);
        __builtin_prefetch(&total->short_lived);
    }
    return bucket;
}

ALWAYS_INLINE void prefetch_near(const struct blocks *blocks, const uint32_t *bucket)
{
    __builtin_prefetch(&blocks->slots.items[*bucket - (*bucket > 0)]);
}

/* 0 when out of memory. */
static __attribute__((noinline)) uint32_t
find_stack_total(struct process_heap *heap, const struct heap_event *event, uint64_t step)
{
    uint64_t before = heap->step;

    heap->step = step;
    uint32_t number =
        account_find_stack_total(heap, &(litl_event_t){.time = event->time, .stack = event->stack});
    heap->step = before;
    return number;
}

ALWAYS_INLINE size_t enter_run(struct process_heap *heap, const struct heap_batch *batch,
                               size_t first, size_t end, bool logs, bool prefetches)
{
    const struct heap_event *event = batch->events + first, *stop = batch->events + end;
    struct changes changes = {.room = find_room(heap)};
    struct blocks blocks = heap->blocks; /* a copy that no store can alias */
    bool has_many_stacks = heap->stack_totals.count > STACK_TOTALS_IN_CACHE;
    uint64_t step = heap->step;
    uint32_t *buckets[PREFETCH_DISTANCE]; /* of the next events, by their steps */

    for (size_t i = 0; prefetches && i < PREFETCH_DISTANCE; i++)
        buckets[(step + i) % PREFETCH_DISTANCE] =
            blocks_bucket(&blocks, event[MIN(i, end - first - 1)].address);
    for (; event < stop; event++, step++) {
        uint32_t *bucket =
            prefetches ? buckets[step % PREFETCH_DISTANCE] : blocks_bucket(&blocks, event->address);

        if (prefetches && likely(stop - event > PREFETCH_DISTANCE)) {
            buckets[step % PREFETCH_DISTANCE] =
                prefetch_far(heap, &blocks, event + PREFETCH_DISTANCE, has_many_stacks);
            prefetch_near(&blocks, buckets[(step + PREFETCH_DISTANCE / 2) % PREFETCH_DISTANCE]);
        }
        uint32_t *link = blocks_follow(&blocks, bucket, event->address), number;

        if (event->form == PLAIN_FREE) {
            if (unlikely(!can_release(&blocks, link)))
                break;
            release(heap, &blocks, &changes, link, event, step + 1, true, logs);
        } else if (likely(event->form == PLAIN_ALLOC)) {
            if (unlikely(*link || !blocks.spare) ||
                (unlikely(!(number = known_stack_total(heap, event->stack))) &&
                 !(number = find_stack_total(heap, event, step + 1))))
                break;
            allocate(heap, &blocks, &changes, link, number, event, step + 1, logs);
        } else if (event->form != PLAIN_REALLOC ||
                   !reallocate(heap, &blocks, &changes, event,
                               batch->old_addresses[event - batch->events], step + 1, logs)) {
            break;
        }
    }
    add_bytes(heap, &changes, logs);
    heap->blocks.spare = blocks.spare;
    heap->blocks.count += (size_t)(changes.allocated.blocks - changes.frees);
    heap->live.blocks += changes.allocated.blocks - changes.frees;
    heap->usable += changes.slack;
    heap->counts.frees += changes.frees;
    amount_add(&heap->counts.allocated, changes.allocated);
    heap->heap_events += step - heap->step;
    heap->step = step;
    return (size_t)(event - batch->events);
}

size_t plain_events_enter(struct process_heap *heap, const struct heap_batch *batch, size_t first,
                          size_t end)
{
    const struct heap_event *event = &batch->events[first];

    if (event->form > PLAIN_REALLOC || heap->event_name != batch->heap_name ||
        !heap->blocks.buckets || event->time < heap->from || heap->watch || heap->sample_interval ||
        heap->picks_threads)
        return first;
    if (heap->logs_blocks)
        return heap->logs_changes &&
                       vec_reserve(&heap->changes, heap->changes.count + 2 * (end - first))
                   ? enter_run(heap, batch, first, end, true, heap->blocks.count > BLOCKS_IN_CACHE)
                   : first;
    if (heap->blocks.count > BLOCKS_IN_CACHE || heap->stack_totals.count > STACK_TOTALS_IN_CACHE)
        return enter_run(heap, batch, first, end, false, true);
    return enter_run(heap, batch, first, end, false, false);
}
