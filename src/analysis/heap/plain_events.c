/* Does what accounting.h does, but adds to the process's own figures only once for a whole run of
 * events, and asks for the memory of later events ahead. */
#include "config.h"

#include "analysis/heap/plain_events.h"

#include "analysis/heap/accounting.h"
#include "base/cpu.h"

#define BLOCKS_IN_CACHE 16384
#define STACK_TOTALS_IN_CACHE 8192
#define PREFETCH_DISTANCE 16
#define SPARE_DISTANCE 8
#define EVENT_BYTES_AHEAD 2048 /* the batch lies in the cache of the core that decoded it */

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
        change_log_put(&heap->changes, change.blocks == 1 ? ENTRY_ALLOC : ENTRY_FREE, time, number,
                       change.blocks * change.bytes, step);
    return total;
}

/* What stays of a block once it has gone. */
ALWAYS_INLINE void count_allocation(struct process_heap *heap, struct changes *changes,
                                    struct stack_total *total, const struct heap_event *event)
{
    uint64_t address = event->address, size = event->brief.size;
    struct amount amount = {1, size};

    amount_add(&total->allocated, amount);
    amount_add(&changes->allocated, amount);
    if (!heap->skips_histograms)
        amount_add(&heap->sizes[class_of(size)], amount);
    if (unlikely(address < heap->lowest))
        heap->lowest = address;
    if (!touched_add(&heap->touched, address >> PAGE_BITS,
                     (address + size - (size > 0)) >> PAGE_BITS))
        heap->has_failed = true;
}

ALWAYS_INLINE void count_free(struct process_heap *heap, struct changes *changes,
                              struct stack_total *total, uint64_t address, uint64_t size,
                              uint64_t life, bool is_free)
{
    uint64_t is_short = is_free && life <= heap->short_life;

    changes->frees++;
    if (!heap->skips_histograms)
        heap->lifetimes[class_of(life)]++;
    amount_add(&total->short_lived, (struct amount){is_short, size & -is_short});
    if (heap->freed_lately)
        *freed_lately(heap, address) = address;
}

/* Whether the next event frees the block, and no peak that the process must find lies between. */
ALWAYS_INLINE bool is_temporary(const struct changes *changes, const struct heap_event *event,
                                bool logs)
{
    return event[1].address == event->address && event[1].brief.form == PLAIN_FREE &&
           event[1].thread == event->thread &&
           (logs || changes->bytes + event->brief.size <= changes->room);
}

/* Such a block changes nothing that is live. */
ALWAYS_INLINE void count_temporary(struct process_heap *heap, struct changes *changes,
                                   uint32_t number, const struct heap_event *event, uint64_t step,
                                   bool logs)
{
    struct stack_total *total = &heap->stack_totals.items[number];

    if (logs) {
        change_log_put(&heap->changes, ENTRY_ALLOC, event->time, number, event->brief.size, step);
        change_log_put(&heap->changes, ENTRY_FREE, event[1].time, number, event->brief.size,
                       step + 1);
    }
    count_allocation(heap, changes, total, event);
    count_free(heap, changes, total, event->address, event->brief.size,
               (uint64_t)event[1].time - (uint64_t)event->time, true);
}

ALWAYS_INLINE void release(struct process_heap *heap, struct blocks *blocks,
                           struct changes *changes, uint32_t *link, const struct heap_event *event,
                           uint64_t step, bool is_free, bool logs)
{
    const struct block *block = blocks_at(blocks, link);
    uint64_t size = block->size, life = (uint64_t)event->time - (uint64_t)block->time;
    struct stack_total *total = change_live(
        heap, block->stack_total, (struct amount){UINT64_MAX, -size}, event->time, step, logs);

    changes->bytes -= (int64_t)size;
    changes->slack -= block->slack;
    count_free(heap, changes, total, block->address, size, life, is_free);
    if (unlikely(block->thread != (event->thread & BLOCK_THREAD_MASK)) &&
        block->time >= heap->kept_from)
        amount_add(&total->freed_elsewhere, (struct amount){1, size});
    blocks_remove(blocks, link);
}

ALWAYS_INLINE struct block *allocate(struct process_heap *heap, struct blocks *blocks,
                                     struct changes *changes, uint32_t *link, uint32_t number,
                                     const struct heap_event *event, uint64_t step, bool logs)
{
    uint64_t address = event->address, size = event->brief.size;
    struct amount amount = {1, size};
    struct block *block = blocks_add(blocks, link, address);

    *block = (struct block){address,
                            size,
                            event->time,
                            number,
                            event->brief.slack,
                            block->next,
                            event->thread & BLOCK_THREAD_MASK,
                            0};
    count_allocation(heap, changes, change_live(heap, number, amount, event->time, step, logs),
                     event);
    changes->bytes += (int64_t)size;
    changes->slack += event->brief.slack;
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

ALWAYS_INLINE bool can_release(const struct blocks *blocks, const uint32_t *link, bool logs)
{
    return *link && blocks_at(blocks, link)->stack_total &&
           blocks_at(blocks, link)->size <= (logs ? ENTRY_SIZE_MAX : UINT32_MAX);
}

ALWAYS_INLINE bool reallocate(struct process_heap *heap, struct blocks *blocks,
                              struct changes *changes, const struct heap_event *event,
                              uint64_t old_address, uint64_t step, bool logs)
{
    uint32_t number = known_stack_total(heap, event->brief.stack);
    uint32_t *link = blocks_link(blocks, old_address);
    struct block old = {0};

    if (!number || (old_address ? !can_release(blocks, link, logs) : !blocks->spare) ||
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
            &heap->stack_totals.items[known_stack_total(heap, event->brief.stack)];

        __builtin_prefetch(total);
        __builtin_prefetch(&total->short_lived);
    }
    return bucket;
}

ALWAYS_INLINE void prefetch_block(const struct block *block)
{
    __builtin_prefetch(block);
    __builtin_prefetch(&block->next); /* half of them lie in two lines */
}

ALWAYS_INLINE void prefetch_near(const struct blocks *blocks, const uint32_t *bucket)
{
    prefetch_block(&blocks->slots.items[*bucket - (*bucket > 0)]);
}

/* Spare slots are a list, and each is found only through the one before. So a slot that is freed
 * notes the one that lies some way below it, if this run knows that. A wrong note does no harm. */
ALWAYS_INLINE void note_spare(const struct blocks *blocks, uint32_t spares[SPARE_DISTANCE])
{
    uint32_t *earlier = &spares[blocks->count % SPARE_DISTANCE];

    blocks->slots.items[blocks->spare - 1].slack = *earlier;
    *earlier = blocks->spare - 1;
}

ALWAYS_INLINE void prefetch_spare(const struct blocks *blocks)
{
    prefetch_block(&blocks->slots.items[MIN(blocks->slots.items[blocks->spare - 1].slack,
                                            blocks->slots.count - 1)]);
}

/* Every event must come here, since it finds the bucket of a later one. */
ALWAYS_INLINE void look_ahead(const struct process_heap *heap, const struct blocks *blocks,
                              uint32_t *buckets[PREFETCH_DISTANCE], const struct heap_event *event,
                              const struct heap_event *stop, uint64_t step, bool of_stacks)
{
    if (unlikely(stop - event <= PREFETCH_DISTANCE))
        return;
    buckets[step % PREFETCH_DISTANCE] =
        prefetch_far(heap, blocks, event + PREFETCH_DISTANCE, of_stacks);
    prefetch_near(blocks, buckets[(step + PREFETCH_DISTANCE / 2) % PREFETCH_DISTANCE]);
}

/* 0 when out of memory. */
static __attribute__((noinline)) uint32_t
find_stack_total(struct process_heap *heap, const struct heap_event *event, uint64_t step)
{
    uint64_t before = heap->step;

    heap->step = step;
    uint32_t number = account_find_stack_total(
        heap, &(litl_event_t){.time = event->time, .stack = event->brief.stack});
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
    uint32_t spares[SPARE_DISTANCE] = {0};

    for (size_t i = 0; prefetches && i < PREFETCH_DISTANCE; i++)
        buckets[(step + i) % PREFETCH_DISTANCE] =
            blocks_bucket(&blocks, event[MIN(i, end - first - 1)].address);
    for (; event < stop; event++, step++) {
        uint32_t *bucket =
            prefetches ? buckets[step % PREFETCH_DISTANCE] : blocks_bucket(&blocks, event->address);

        __builtin_prefetch((const void *)((uintptr_t)event + EVENT_BYTES_AHEAD));
        if (prefetches)
            look_ahead(heap, &blocks, buckets, event, stop, step, has_many_stacks);
        /* The form is known long before the bucket, so a wrong guess at it costs less. */
        if (event->brief.form == PLAIN_FREE) {
            uint32_t *link = blocks_follow(&blocks, bucket, event->address);

            if (unlikely(!can_release(&blocks, link, logs)))
                break;
            release(heap, &blocks, &changes, link, event, step + 1, true, logs);
            if (prefetches)
                note_spare(&blocks, spares);
        } else if (likely(event->brief.form == PLAIN_ALLOC)) {
            uint32_t *link = blocks_follow(&blocks, bucket, event->address), number;

            if (unlikely(*link || !blocks.spare) ||
                (unlikely(!(number = known_stack_total(heap, event->brief.stack))) &&
                 !(number = find_stack_total(heap, event, step + 1))))
                break;
            if (event + 1 == stop || !is_temporary(&changes, event, logs)) {
                if (prefetches)
                    prefetch_spare(&blocks);
                allocate(heap, &blocks, &changes, link, number, event, step + 1, logs);
                continue;
            }
            count_temporary(heap, &changes, number, event, step + 1, logs);
            event++, step++;
            if (prefetches)
                look_ahead(heap, &blocks, buckets, event, stop, step, has_many_stacks);
        } else if (event->brief.form != PLAIN_REALLOC ||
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

ALWAYS_INLINE size_t enter_plain_body(struct process_heap *heap, const struct heap_batch *batch,
                                      size_t first, size_t end)
{
    if (heap->logs_blocks)
        return enter_run(heap, batch, first, end, true, heap->blocks.count > BLOCKS_IN_CACHE);
    if (heap->blocks.count > BLOCKS_IN_CACHE || heap->stack_totals.count > STACK_TOTALS_IN_CACHE)
        return enter_run(heap, batch, first, end, false, true);
    return enter_run(heap, batch, first, end, false, false);
}

CPU_DISPATCH(size_t, enter_plain,
             (struct process_heap * heap, const struct heap_batch *batch, size_t first, size_t end),
             (heap, batch, first, end))

size_t plain_events_enter(struct process_heap *heap, const struct heap_batch *batch, size_t first,
                          size_t end)
{
    const struct heap_event *event = &batch->events[first];

    if (event->brief.form > PLAIN_REALLOC || heap->event_name != batch->heap_name ||
        !heap->blocks.buckets || event->time < heap->from || heap->watch || heap->sample_interval ||
        heap->picks_threads)
        return first;
    /* A block from before the kept part is not to count as short-lived. */
    if (heap->kept_from != INT64_MIN &&
        (uint64_t)event->time - (uint64_t)heap->kept_from < heap->short_life)
        return first;
    end = MIN(end, first + ENTRY_STEPS);
    if (heap->logs_blocks &&
        !(heap->logs_changes && change_log_reserve(&heap->changes, 2 * (end - first),
                                                   heap->step + 1, heap->step + (end - first))))
        return first;
    return enter_plain(heap, batch, first, end);
}
