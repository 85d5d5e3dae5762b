/* Queues a thread's events that are the process's, and merges the queues by time. */
#include "config.h"

#include "carry/store.h"
#include "record/fold_thread.h"

#define SMALL_PART_ITEMS 510
#define MOST_SPARE_PARTS 8
#define LONG_RUN 32

static size_t part_size(size_t capacity)
{
    return sizeof(struct queue_part) + capacity * sizeof(struct carry_brief);
}

static struct queue_part *take_part(struct fold *fold, size_t capacity)
{
    struct queue_part *part = NULL;

    lock_take(&fold->spare_lock);
    if (capacity == PART_ITEMS && (part = fold->spare)) {
        fold->spare = part->next;
        fold->spare_count--;
    }
    lock_release(&fold->spare_lock);
    if (part || (part = fold_allocate(NULL, part_size(capacity))))
        *part = (struct queue_part){.capacity = capacity};
    return part;
}

static void drop_first_part(struct fold *fold, struct queue *queue)
{
    struct queue_part *part = queue->first;

    if (!(queue->first = part->next))
        queue->last = NULL;
    queue->count -= part->count;
    lock_take(&fold->spare_lock);
    bool is_kept = part->capacity == PART_ITEMS && fold->spare_count < MOST_SPARE_PARTS;
    if (is_kept) {
        part->next = fold->spare;
        fold->spare = part;
        fold->spare_count++;
    }
    lock_release(&fold->spare_lock);
    if (!is_kept)
        fold_release(NULL, part, part_size(part->capacity));
}

void queue_free(struct fold *fold, struct queue *queue)
{
    while (queue->first)
        drop_first_part(fold, queue);
    for (struct queue_part *part; (part = fold->spare); fold->spare_count--) {
        fold->spare = part->next;
        fold_release(NULL, part, part_size(part->capacity));
    }
}

struct queue_part *queue_reserve(struct fold_thread *thread, size_t count)
{
    struct queue *queue = &thread->queue;
    struct queue_part *part = queue->last;

    if (likely(part && count <= part->capacity - part->count))
        return part;
    /* A program may have thousands of threads that record little. */
    size_t least = thread->memory || thread->fold->is_observed ? PART_ITEMS : SMALL_PART_ITEMS;
    if (!(part = take_part(thread->fold, MAX(count, least)))) {
        thread->fold->lost++;
        return NULL;
    }
    *(queue->last ? &queue->last->next : &queue->first) = part;
    return queue->last = part;
}

void queue_event(struct fold_thread *thread, const struct carry_event *event,
                 const struct carry_event *begin)
{
    size_t extra = round_up(event_extra_size(event), 8);
    size_t size = sizeof(struct queued_event) + extra + (begin ? event_extra_size(begin) : 0);
    size_t count = round_up(size, sizeof(struct carry_brief)) / sizeof(struct carry_brief);
    struct queue_part *part = queue_reserve(thread, 1 + count);

    if (!part)
        return;
    struct carry_brief *item = part->items + part->count;
    struct queued_event *queued = (struct queued_event *)(item + 1);

    *item = (struct carry_brief){event->time, count, .size = QUEUED_EVENT};
    event_copy_to(&queued->event, queued + 1, event);
    queued->begin.thread = NULL;
    if (begin)
        event_copy_to(&queued->begin, (uint8_t *)(queued + 1) + extra, begin);
    part->first_brief = part->count += 1 + count;
    thread->queue.count += 1 + count;
}

void merge_take_queue(struct fold_thread *thread)
{
    struct queue *taken = &thread->taken;

    thread->horizon = thread->lane_count ? MAX(thread->horizon, thread->latest) : INT64_MAX;
    thread->fold->latest = MAX(thread->fold->latest, thread->latest);
    if (!thread->queue.first)
        return;
    *(taken->last ? &taken->last->next : &taken->first) = thread->queue.first;
    taken->last = thread->queue.last;
    taken->count += thread->queue.count;
    thread->queue = (struct queue){0};
}

/* Joins two skew heaps, which have the earliest on top. */
static struct fold_thread *join(struct fold_thread *one, struct fold_thread *other)
{
    struct fold_thread *top, **link = &top;

    while (one && other) {
        bool is_first = one->next_time <= other->next_time;
        struct fold_thread *first = is_first ? one : other;

        other = is_first ? other : one;
        one = first->heirs[1];
        first->heirs[1] = first->heirs[0];
        *link = first;
        link = &first->heirs[0];
    }
    *link = one ? one : other;
    return top;
}

static struct fold_thread *add_if_due(struct fold_thread *heap, struct fold_thread *thread,
                                      int64_t last)
{
    if (!thread->taken.first ||
        (thread->next_time = thread->taken.first->items[thread->merged].time) > last)
        return heap;
    thread->heirs[0] = thread->heirs[1] = NULL;
    return join(heap, thread);
}

/* Short runs are gathered, since a carry looks ahead in what it gets. Gives how many now wait. */
static size_t pass_on_briefs(struct fold *fold, size_t waiting, const struct carry_brief *briefs,
                             size_t count)
{
    if (count >= LONG_RUN || waiting + count > MERGED_AT_ONCE) {
        carry_take_briefs(fold->carry, fold->merged, waiting);
        carry_take_briefs(fold->carry, briefs, count);
        return 0;
    }
    for (size_t i = 0; i < count; i++)
        fold->merged[waiting++] = briefs[i];
    return waiting;
}

/* Takes at least one event, from the thread's first part. */
static size_t merge_run(struct fold_thread *thread, size_t waiting, int64_t last)
{
    struct fold *fold = thread->fold;
    const struct queue_part *part = thread->taken.first;
    const struct carry_brief *first = part->items + thread->merged, *at = first + 1;

    if (first->size == QUEUED_EVENT) {
        const struct queued_event *queued = (const struct queued_event *)at;

        carry_take_briefs(fold->carry, fold->merged, waiting);
        carry_take_shared(fold->carry, &queued->event,
                          queued->begin.thread ? &queued->begin : NULL);
        waiting = 0;
        at += first->address;
    } else {
        while (at < part->items + part->count && at->time <= last && at->size != QUEUED_EVENT)
            at++;
        waiting = pass_on_briefs(fold, waiting, first, (size_t)(at - first));
    }
    if ((thread->merged = (size_t)(at - part->items)) == part->count) {
        drop_first_part(fold, &thread->taken);
        thread->merged = 0;
    }
    return waiting;
}

void merge_until(struct fold *fold, int64_t last)
{
    struct fold_thread *heap = NULL;
    size_t waiting = 0;

    for (struct fold_thread *thread = fold->threads; thread; thread = thread->next)
        heap = add_if_due(heap, thread, last);
    while (heap) {
        struct fold_thread *first = heap;

        heap = join(first->heirs[0], first->heirs[1]);
        waiting = merge_run(first, waiting, heap ? heap->next_time : last);
        heap = add_if_due(heap, first, last);
    }
    carry_take_briefs(fold->carry, fold->merged, waiting);
}
