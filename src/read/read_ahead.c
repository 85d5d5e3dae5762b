/* Taking an event from a stream touches a dozen cache lines, one after another. So each visit to a
 * stream copies a few dozen events, and the stream with the earliest one left is always the next.
 *
 * By then all its other copies precede the top of the heap. So collecting up to that leaves each
 * stream one block at most, and frees the spare ones however the streams' rates differ. */
#include "read/read_ahead.h"

#include <inttypes.h>
#include <stdlib.h>

#include "read/event_copy.h"

/* Copies fill a block from its start, and their keys from its end. A key is a time, counted from
 * `base`, above the copy's offset. So choosing a slice reads no copy. */
#define OFFSET_BITS 12

_Static_assert(AHEAD_BLOCK_MAX <= 1 << OFFSET_BITS, "a key can hold any offset");

struct ahead_block {
    const uint64_t *key, *keys_end; /* going down: the next that has not been in a slice */
    int64_t base;
    char *copies; /* allocated, if it is one large event, which fits no block */
    struct ahead_block *next;
    struct read_ahead *owner;
    size_t large_size; /* or 0 */
};

static inline const litl_event_t *take(struct stream_reader *reader)
{
    return reader->at < reader->count || stream_refill(reader) ? stream_take(reader) : NULL;
}

static void push(struct ahead_block **list, struct ahead_block *block)
{
    block->next = *list;
    *list = block;
}

static void reuse_collected(struct read_ahead *ahead)
{
    struct ahead_block *spent = ahead->keeps_a_slice ? ahead->kept : ahead->collected;

    ahead->kept = ahead->keeps_a_slice ? ahead->collected : NULL;
    ahead->collected = NULL;
    for (struct ahead_block *block; (block = spent); push(&ahead->unused, block)) {
        spent = block->next;
        if (block->large_size)
            free(block->copies);
        ahead->large_bytes -= block->large_size;
        block->large_size = 0;
    }
}

static bool copy_large(struct ahead_block *block, const struct stream_reader *reader,
                       const litl_event_t *event)
{
    size_t size = event_copy_size(event);

    if ((block->copies = malloc(size))) {
        block->owner->large_bytes += block->large_size = size;
        return event_copy_pack(block->copies, block->copies + size, event);
    }
    reader->context->report->lacked_memory = true;
    report_damage(reader->context->report, "%s: out of memory; skipped an event of thread %" PRIu64,
                  reader->thread->process->source->path, reader->thread->info.tid);
    return false;
}

/* Gives the top's queue another block, and moves its time on. */
static void visit(struct read_ahead *ahead, struct time_item *top, struct ahead_queue *queue)
{
    struct ahead_block *block = ahead->unused;
    char *start = ahead->memory + (size_t)(block - ahead->blocks) * ahead->block_size, *to = start;
    uint64_t *keys = (uint64_t *)(start + ahead->block_size) - 1, *key = keys, since = 0;
    struct stream_reader *reader = top->owner;
    const litl_event_t *event = queue->held;
    const int64_t base = top->time;
    const uint32_t number = (uint32_t)(reader - ahead->readers);

    ahead->unused = block->next;
    *block = (struct ahead_block){keys, .base = base, .copies = start, .owner = ahead};
    *(queue->first ? &queue->last->next : &queue->first) = block;
    queue->last = block;
    for (char *next; !(since >> (64 - OFFSET_BITS)) && to < (char *)key &&
                     (next = event_copy_pack(to, (char *)key, event));
         to = next) {
        ((struct event_copy *)to)->mark = number;
        *key-- = since << OFFSET_BITS | (size_t)(to - start);
        if (!(event = take(reader)))
            break;
        /* Where LiTL's times step back, events stay in their stream's order. */
        top->time = MAX(top->time, event->time);
        since = (uint64_t)top->time - (uint64_t)base;
    }
    if (key == keys) {
        if (copy_large(block, reader, event)) {
            ((struct event_copy *)block->copies)->mark = number;
            *key-- = 0;
        }
        event = take(reader);
    }
    block->keys_end = key;
    queue->held = event;
}

/* The stream after the top is one of its two children, and the one after that at most a level down.
 */
static void fetch_streams(const struct read_ahead *ahead)
{
    const struct time_item *heap = ahead->heap.items;

    if (ahead->heap.count < 7)
        return;
    for (size_t i = 3; i < 7; i++) {
        __builtin_prefetch(heap[i].owner);
        __builtin_prefetch((const char *)heap[i].owner + 64);
        __builtin_prefetch(&ahead->queues[heap[i].order]);
    }
    stream_prefetch(heap[1 + time_item_precedes(&heap[2], &heap[1])].owner);
    stream_prefetch_columns(heap->owner);
}

void read_ahead_fill(struct read_ahead *ahead)
{
    struct time_item *top = ahead->heap.items;

    reuse_collected(ahead);
    for (size_t visits = 0; ahead->heap.count && ahead->unused && visits < ahead->spare_count &&
                            ahead->large_bytes < ahead->spare_count * ahead->block_size;) {
        struct ahead_queue *queue = &ahead->queues[top->order];

        fetch_streams(ahead);
        if (queue->held) {
            visit(ahead, top, queue);
            visits++;
        } else {
            queue->held = take(top->owner);
        }
        if (queue->held)
            top->time = MAX(top->time, queue->held->time);
        else
            *top = top[--ahead->heap.count];
        time_heap_sift(top, ahead->heap.count, 0);
    }
}

struct radix_item *read_ahead_collect(struct ahead_queue *queue, int64_t last,
                                      struct radix_item *to)
{
    for (struct ahead_block *block; (block = queue->first);) {
        const uint64_t *key = block->key, *end = block->keys_end;
        const uint64_t base = (uint64_t)block->base;
        const char *copies = block->copies;

        for (; key > end; key--) {
            int64_t time = (int64_t)(base + (*key >> OFFSET_BITS));

            if (time > last) {
                block->key = key;
                return to;
            }
            *to++ = (struct radix_item){time, copies + *key % (1 << OFFSET_BITS)};
        }
        queue->first = block->next;
        push(&block->owner->collected, block);
    }
    return to;
}

void read_ahead_prefetch(const struct ahead_queue *queues, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct ahead_block *block = queues[i].first;

        for (size_t line = 0; block && line < 3; line++)
            __builtin_prefetch(block->key - MIN(8 * line, (size_t)(block->key - block->keys_end)));
        if (block && block->next)
            __builtin_prefetch(block->next->key);
    }
}

bool read_ahead_start(struct read_ahead *ahead, char *memory)
{
    size_t count = read_ahead_block_count(ahead);

    if (!(ahead->blocks = calloc(count + 1, sizeof *ahead->blocks)))
        return false;
    ahead->memory = memory;
    for (ahead->block_count = count; count--; push(&ahead->unused, &ahead->blocks[count]))
        ahead->blocks[count].owner = ahead;
    time_heap_make(ahead->heap.items, ahead->heap.count);
    return true;
}

void read_ahead_free(struct read_ahead *ahead)
{
    for (size_t i = 0; i < ahead->block_count; i++)
        if (ahead->blocks[i].large_size)
            free(ahead->blocks[i].copies);
    free(ahead->blocks);
    free(ahead->heap.items);
}
