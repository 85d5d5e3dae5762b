/* Goes by slices of time, so that no step waits for memory. Groups of streams read some thousands
 * of blocks ahead, on several threads. The earliest event that is not copied then ends the slice.
 * All copies before it are sorted by radix, and fetched well before their turn. With jobs, the next
 * slice can be made while this one is in use. */
#include "config.h"

#include "read/wide_merge.h"

#include <stdlib.h>

#include "base/pages.h"
#include "base/report_log.h"
#include "base/thread_pool.h"
#include "read/event_copy.h"
#include "read/read_ahead.h"

/* The number of groups decides the order of messages, so it does not follow that of the threads. */
#define GROUPS 8
#define STREAMS_PER_SPARE 4   /* each slice looks at all queues, so it must be worth that */
#define SPARES_PER_THREAD 200 /* fewer do not repay starting one */
#define AHEAD ((size_t)32)

struct group {
    struct read_ahead ahead;
    struct read_context context; /* this and the next two, if there are several groups */
    struct report report;
    struct report_log log;
    char gap[64]; /* keeps their threads off each other's cache lines */
};

struct wide {
    const struct radix_item *at, *end; /* the rest of the slice */
    struct radix_item *slice;          /* its start; null unless the next can be made meanwhile */
    litl_event_t event;
    bool has_ended;
    unsigned threads;
    struct read_context *context;
    size_t queue_count, group_count;
    struct ahead_queue *queues; /* in the order that breaks ties */
    char *memory;

    /* The next slice. Whoever fills the last group sorts it into `items`. */
    size_t claimed, count;
    atomic_size_t filled;
    bool is_last;
    struct radix_item *items, *spare;
    struct group groups[];
};

/* Gives the first event that is not copied, or one that follows all. */
static struct time_item find_bound(const struct wide *wide)
{
    struct time_item bound = {INT64_MAX, SIZE_MAX, NULL};

    for (size_t i = 0; i < wide->group_count; i++) {
        const struct read_ahead *ahead = &wide->groups[i].ahead;

        if (ahead->heap.count && time_item_precedes(ahead->heap.items, &bound))
            bound = *ahead->heap.items;
    }
    return bound;
}

static void sort_next_slice(struct wide *wide)
{
    struct time_item bound = find_bound(wide);
    struct radix_item *items = wide->items, *end = items;

    for (size_t i = 0; i < wide->queue_count; i++) {
        /* A prefetch waits for its page walk, and in a batch those overlap. */
        if (!(i % AHEAD) && i + 2 * AHEAD <= wide->queue_count)
            read_ahead_prefetch(wide->queues + i + AHEAD, AHEAD);
        if (i <= bound.order || bound.time > INT64_MIN)
            end = read_ahead_collect(&wide->queues[i], bound.time - (i > bound.order), end);
    }
    wide->count = (size_t)(end - items);
    wide->is_last = !bound.owner;
    if ((wide->items = radix_sort(items, wide->spare, wide->count)) != items)
        wide->spare = items;
}

/* The tasks fall due over the first half of the slice, which leaves the second for the sorting. */
bool wide_claim_task(struct wide *wide, size_t *task)
{
    if (wide->threads < 2 || wide->has_ended || wide->claimed == wide->group_count ||
        (size_t)(wide->at - wide->slice) <
            (size_t)(wide->end - wide->slice) / (2 * wide->group_count) * wide->claimed)
        return false;
    *task = wide->claimed++;
    return true;
}

void wide_do_task(struct wide *wide, size_t task)
{
    read_ahead_fill(&wide->groups[task].ahead);
    if (++wide->filled == wide->group_count)
        sort_next_slice(wide);
}

static void do_unclaimed_task(void *context, size_t number, unsigned thread)
{
    struct wide *wide = context;

    (void)thread;
    wide_do_task(wide, wide->claimed + number);
}

static void pass_on_messages(struct group *group, struct report *report)
{
    report_log_end(&group->log, &group->report, 0);
    report_log_attach(&group->log, &group->report, report);
    if (report_log_replay(&group->log, report, 0)) {
        report->lacked_memory = true;
        report_damage(report, "out of memory; messages about damage may be missing");
    }
}

static void start_slice(struct wide *wide)
{
    size_t left = wide->group_count - wide->claimed;
    unsigned threads = (unsigned)MIN(wide->threads, left);
    struct thread_pool *pool = threads > 1 ? thread_pool_start(threads) : NULL;
    struct radix_item *spent = wide->slice;

    thread_pool_run(pool, left, do_unclaimed_task, wide);
    thread_pool_end(pool);
    for (size_t i = 0; wide->group_count > 1 && i < wide->group_count; i++)
        pass_on_messages(&wide->groups[i], wide->context->report);
    wide->at = wide->items;
    wide->end = wide->at + wide->count;
    wide->has_ended = wide->is_last;
    wide->filled = wide->claimed = 0;
    if (spent) {
        wide->slice = wide->items;
        wide->items = spent;
    }
}

const litl_event_t *wide_next(struct wide *wide)
{
    while (unlikely(wide->at == wide->end)) {
        if (wide->has_ended)
            return NULL;
        start_slice(wide);
    }
    if (!((size_t)(wide->end - wide->at) % AHEAD) && (size_t)(wide->end - wide->at) > AHEAD)
        for (size_t i = AHEAD; i < 2 * AHEAD; i++) {
            const struct event_copy *later = wide->at[i].value;

            __builtin_prefetch(later);
            __builtin_prefetch(later->words + 2);
        }
    event_copy_open(wide->at++->value, &wide->event);
    return &wide->event;
}

size_t wide_take(struct wide *wide, const struct event_copy **copies, size_t most, int64_t last)
{
    size_t count = 0;

    for (; count < most && wide->at < wide->end && wide->at->key <= last; wide->at++)
        copies[count++] = wide->at->value;
    return count;
}

size_t wide_last_reader(const struct wide *wide)
{
    return ((const struct event_copy *)wide->at[-1].value)->mark;
}

/* With small pages, each event would also miss in the TLB. */
static void *new_memory(size_t count, size_t item_size)
{
    size_t size;

    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        return NULL;
    return size < 4 * PAGES_HUGE ? malloc(size) : pages_alloc_huge(size);
}

/* The threads of a LiTL file keep one count of its bytes, and so stay together. */
static struct group *group_of(struct wide *wide, const struct time_item *item)
{
    const struct stream_reader *reader = item->owner;

    return &wide->groups[reader->is_legacy
                             ? reader->thread->process->index % wide->group_count
                             : (uint64_t)item->order * wide->group_count / wide->queue_count];
}

static bool start_groups(struct wide *wide, const struct stream_reader *readers, size_t budget)
{
    size_t count = 0, spare_count = 0;

    for (size_t i = 0; i < wide->group_count; i++) {
        struct read_ahead *ahead = &wide->groups[i].ahead;

        ahead->spare_count = ahead->heap.count / STREAMS_PER_SPARE + 1;
        spare_count += ahead->spare_count;
        ahead->keeps_a_slice = wide->group_count > 1;
        count += read_ahead_block_count(ahead);
    }
    size_t size = MAX(AHEAD_BLOCK_MIN, MIN(AHEAD_BLOCK_MAX, budget / (count + 1) / 64 * 64));
    size_t most = count * (size / sizeof(struct event_copy));
    wide->threads = (unsigned)MIN(wide->threads, spare_count / SPARES_PER_THREAD + 1);
    wide->queues = calloc(wide->queue_count, sizeof *wide->queues);
    wide->memory = new_memory(count, size);
    wide->items = new_memory(most, sizeof *wide->items);
    wide->spare = new_memory(most, sizeof *wide->spare);
    if (!wide->queues || !wide->memory || !wide->items || !wide->spare ||
        (wide->group_count > 1 && !(wide->slice = new_memory(most, sizeof *wide->slice))))
        return false;
    for (size_t i = 0, used = 0; i < wide->group_count; i++) {
        struct read_ahead *ahead = &wide->groups[i].ahead;

        ahead->readers = readers;
        ahead->queues = wide->queues;
        ahead->block_size = size;
        if (!read_ahead_start(ahead, wide->memory + used * size))
            return false;
        used += ahead->block_count;
    }
    return true;
}

struct wide *wide_new(const struct stream_reader *readers, const struct time_item *items,
                      size_t count, unsigned jobs)
{
    size_t group_count = jobs ? GROUPS : 1;
    struct wide *wide = calloc(1, sizeof *wide + group_count * sizeof *wide->groups);
    bool has_memory = true;

    if (!wide)
        return NULL;
    wide->threads = jobs;
    wide->context = readers->context;
    wide->group_count = group_count;
    wide->queue_count = 1;
    for (size_t i = 0; i < count; i++)
        wide->queue_count = MAX(wide->queue_count, items[i].order + 1);
    for (size_t i = 0; has_memory && i < count; i++) {
        struct group *group = group_of(wide, &items[i]);

        has_memory = vec_push(&group->ahead.heap, items[i]);
    }
    if (!has_memory ||
        !start_groups(wide, readers, trace_set_budget(readers->thread->process->input))) {
        wide_free(wide);
        return NULL;
    }
    for (struct group *group = wide->groups; jobs && group < wide->groups + GROUPS; group++) {
        read_context_split(&group->context, wide->context, GROUPS);
        report_log_attach(&group->log, group->context.report = &group->report,
                          wide->context->report);
    }
    for (size_t i = 0; jobs && i < count; i++)
        stream_move(items[i].owner, &group_of(wide, &items[i])->context);
    return wide;
}

void wide_free(struct wide *wide)
{
    if (!wide)
        return;
    for (size_t i = 0; i < wide->group_count; i++) {
        read_ahead_free(&wide->groups[i].ahead);
        read_context_free(&wide->groups[i].context);
        free(wide->groups[i].log.bytes.items);
    }
    free(wide->queues);
    free(wide->memory);
    free(wide->slice);
    free(wide->items);
    free(wide->spare);
    free(wide);
}
