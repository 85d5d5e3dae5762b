/* A fold's life and its threads, and when their queues are merged. */
#include "config.h"

#include "format/functions_events.h"
#include "record/address_space.h"
#include "record/clock.h"
#include "record/define.h"
#include "record/fold_thread.h"
#include "record/thread.h"

/* In items. A merge looks at every thread, so with more of them it is put off for longer. */
#define MERGE_AFTER 1536
#define MERGE_AFTER_FOR_EACH_THREAD 16
#define MOST_QUEUED 8192 /* by a thread that finds another merging */
#define MOST_WAITING 32768

/* After this many, a thread that has not flushed is scanned by the one that merges. */
#define QUIET_MERGES 3

#define LARGE_BYTES ((size_t)1 << 20)

void *fold_allocate(void *unused, size_t size)
{
    (void)unused;
    if (size >= LARGE_BYTES && !address_space_allows(size))
        return NULL;
    void *memory = sys_can_map() ? sys_map_anonymous(size, false) : sys_alloc(size);
    if (memory && sys_can_map())
        sys_drop_on_fork(memory, size);
    if (memory)
        address_space_take(size);
    return memory;
}

void fold_release(void *unused, void *memory, size_t size)
{
    (void)unused;
    if (!memory)
        return;
    address_space_give_back(size);
    if (sys_can_map())
        sys_unmap(memory, size);
    else
        sys_free(memory);
}

static bool describe(void *unused, uint32_t code, struct carry_definition *to)
{
    const struct definition *definition = define_get(code);

    (void)unused;
    if (definition)
        *to = (struct carry_definition){.kind = definition->key.kind,
                                        .role = definition->key.role,
                                        .tracer = definition->key.tracer,
                                        .operation = definition->key.operation,
                                        .name = definition->key.name,
                                        .fields = definition->key.fields,
                                        .field_count = definition->key.field_count};
    /* The tracer `functions` numbers its own from there on, each begin followed by its end. */
    else if (code > MAX_DEFINITIONS)
        *to = (struct carry_definition){.kind = code % 2 ? LITL_KIND_END : LITL_KIND_BEGIN,
                                        .tracer = TRACER_FUNCTIONS,
                                        .operation = FUNCTION_CALLED,
                                        .pair = code / 2};
    return definition || code > MAX_DEFINITIONS;
}

struct fold *fold_new(struct trace *trace, size_t limit, const struct carry_observer *observer)
{
    const struct carry_options options = {NULL,     fold_allocate, fold_release,
                                          describe, limit,         observer};
    struct fold *fold = fold_allocate(NULL, sizeof *fold);

    if (!fold || !(fold->carry = carry_new(&options))) {
        fold_release(NULL, fold, sizeof *fold);
        return NULL;
    }
    fold->trace = trace;
    fold->is_observed = observer;
    fold->latest = INT64_MIN;
    return fold;
}

static void free_thread(struct fold_thread *thread)
{
    scan_free_memory(thread);
    fold_release(NULL, thread, sizeof *thread);
}

void fold_free(struct fold *fold)
{
    if (!fold)
        return;
    for (struct fold_thread *thread; (thread = fold->threads); free_thread(thread)) {
        fold->threads = thread->next;
        queue_free(fold, &thread->queue);
        queue_free(fold, &thread->taken);
    }
    queue_free(fold, &(struct queue){0});
    carry_free(fold->carry);
    fold_release(NULL, fold, sizeof *fold);
}

/* Once a thread has no lane, its horizon says that its queue has been taken. */
static void retire_threads(struct fold *fold)
{
    for (struct fold_thread **link = &fold->threads, *thread;
         fold->ended_count && (thread = *link);) {
        if (thread->lane_count || thread->horizon != INT64_MAX || thread->taken.first) {
            link = &thread->next;
            continue;
        }
        *link = thread->next;
        fold->thread_count--;
        fold->ended_count--;
        if (thread->has_ended)
            carry_end_thread(fold->carry, thread->carried);
        free_thread(thread);
    }
}

/* The time of a lane's last record that is not folded, or INT64_MIN. */
static int64_t last_time_in(struct fold_thread *thread, struct lane *lane)
{
    const struct side_segment *found = NULL;
    const uint8_t *last = NULL;

    for (const struct side_segment *segment = lane->fold.segment; segment;
         segment = __atomic_load_n(&segment->next, __ATOMIC_ACQUIRE)) {
        const uint8_t *at = segment_records(segment), *end = fold_settled_end(lane, segment);

        at += segment == lane->fold.segment ? lane->fold.offset : 0;
        for (size_t size; at < end && (size = run_record_size(at, end)); at += size) {
            found = segment;
            last = at;
        }
    }
    if (!found || !found->in_ticks)
        return found ? (int64_t)record_time(last) : INT64_MIN;
    trace_check_clock(thread->fold->trace, &thread->scale, &thread->scale_version);
    return scale_time(&thread->scale, record_time(last));
}

/* A thread's lanes are looked at one after another. Only up to a time that is past do they all show
 * what it has done. */
static void catch_up(struct fold_thread *thread, int64_t last)
{
    if (last == INT64_MAX && thread->lane_count > 1) {
        last = INT64_MIN;
        for (unsigned level = 0; level < LEVELS; level++) {
            int64_t time = thread->lanes[level] ? last_time_in(thread, thread->lanes[level]) : last;

            last = MAX(last, time);
        }
    }
    fold_thread_catch_up(thread, last);
    merge_take_queue(thread);
}

/* Merges up to the time that every thread has been scanned to. A busy one soon moves that on by
 * itself, at less cost, so only quiet ones are scanned from here unless too much waits. */
static void merge(struct fold *fold, bool takes_all)
{
    int64_t last = INT64_MAX;
    size_t waiting = 0;

    for (struct fold_thread *thread = fold->threads; thread; thread = thread->next) {
        lock_take(&thread->lock);
        merge_take_queue(thread);
        thread->quiet_merges = thread->has_flushed ? 0 : thread->quiet_merges + 1;
        thread->has_flushed = false;
        lock_release(&thread->lock);
        waiting += thread->taken.count;
    }
    /* This is past, so what was committed before it is there to be scanned now. */
    const int64_t latest = fold->latest;
    takes_all |= waiting > MOST_WAITING;
    for (struct fold_thread *thread = fold->threads; thread; thread = thread->next) {
        if (thread->horizon < latest &&
            (takes_all || thread->quiet_merges >= QUIET_MERGES + fold->thread_count / 2)) {
            lock_take(&thread->lock);
            catch_up(thread, INT64_MAX);
            lock_release(&thread->lock);
            thread->horizon = MAX(thread->horizon, latest);
        }
        last = MIN(last, thread->horizon);
    }
    merge_until(fold, MIN(last, latest));
    retire_threads(fold);
}

void fold_merge_if_due(struct fold_thread *thread, size_t queued)
{
    struct fold *fold = thread->fold;
    size_t threads = atomic_load_explicit(&fold->thread_count, memory_order_relaxed);

    if (queued < MOST_QUEUED && (queued < MERGE_AFTER + MERGE_AFTER_FOR_EACH_THREAD * threads ||
                                 !lock_is_free(&fold->lock)))
        return;
    lock_take(&fold->lock);
    merge(fold, false);
    lock_release(&fold->lock);
}

/* As gaps_clock_order and analysis/heap/reorder.c will judge it. */
static bool distrusts_clock(const struct trace *trace)
{
    const char *name = clock_name();

    if (!clock_orders_threads())
        return !trace->is_preloaded;
    return strcmp(name, "counter") != 0 && !strstr(name, "monotonic") && !trace->has_parent;
}

static struct fold_thread *find_or_add_thread(struct fold *fold, const struct lane *lane)
{
    for (unsigned level = 0; level < LEVELS; level++) {
        const struct lane *sibling = thread_lane(lane->gate, level);

        if (sibling && sibling->fold.thread)
            return sibling->fold.thread;
    }
    struct carry_thread *carried = carry_thread(fold->carry, lane->thread, lane->tid, lane->handle);
    struct fold_thread *thread = carried ? fold_allocate(NULL, sizeof *thread) : NULL;

    if (!thread)
        return NULL;
    thread->fold = fold;
    thread->carried = carried;
    thread->latest = INT64_MIN;
    thread->horizon = fold->latest;
    thread->next = fold->threads;
    fold->thread_count++;
    return fold->threads = thread;
}

void fold_add_lane(struct lane *lane)
{
    struct fold *fold = lane->trace->fold;

    if (lane_is_folded(lane))
        fold_remove_lane(lane, true);
    lock_take(&fold->lock);
    if (fold->ended_count > 16 + fold->thread_count / 2)
        merge(fold, true);
    struct fold_thread *thread = find_or_add_thread(fold, lane);
    if (thread) {
        lock_take(&thread->lock);
        lane->fold = (struct fold_lane){thread, .stream = lane->shared->stream, .sequence = 1};
        thread->lanes[lane->level] = lane;
        thread->lane_count++;
        lock_release(&thread->lock);
    }
    fold->lost += !thread;
    carry_set_order(fold->carry, ++fold->lane_count > 1, distrusts_clock(lane->trace));
    lock_release(&fold->lock);
}

void fold_remove_lane(struct lane *lane, bool has_thread_ended)
{
    struct fold_thread *thread = lane->fold.thread;
    struct fold *fold = thread->fold;

    lock_take(&fold->lock);
    lock_take(&thread->lock);
    thread->lanes[lane->level] = NULL;
    fold->ended_count += !--thread->lane_count;
    thread->has_ended |= has_thread_ended;
    __atomic_store_n(&lane->fold.thread, NULL, __ATOMIC_RELAXED);
    lock_release(&thread->lock);
    lock_release(&fold->lock);
}

static void catch_up_all(struct fold *fold, int64_t last)
{
    for (struct fold_thread *thread = fold->threads; thread; thread = thread->next)
        catch_up(thread, last);
}

/* The first round may have met a free, and missed its allocation in a thread that it looked at
 * sooner. */
struct carry *fold_freeze(struct fold *fold, int64_t *time)
{
    lock_take(&fold->lock);
    for (struct fold_thread *thread = fold->threads; thread; thread = thread->next)
        lock_take(&thread->lock);
    catch_up_all(fold, INT64_MAX);
    if (fold->lane_count > 1)
        catch_up_all(fold, fold->latest);
    merge_until(fold, INT64_MAX);
    carry_count_lost(fold->carry, atomic_exchange(&fold->lost, 0));
    *time = fold->latest + (fold->latest > INT64_MIN && fold->latest < INT64_MAX);
    return fold->carry;
}

void fold_thaw(struct fold *fold)
{
    for (struct fold_thread *thread = fold->threads; thread; thread = thread->next)
        lock_release(&thread->lock);
    retire_threads(fold);
    lock_release(&fold->lock);
}

void fold_visit_positions(struct fold *fold,
                          void (*visit)(void *context, const struct fold_position *position),
                          void *context)
{
    for (const struct fold_thread *thread = fold->threads; thread; thread = thread->next)
        for (unsigned level = 0; level < LEVELS; level++) {
            const struct lane *lane = thread->lanes[level];

            if (lane)
                visit(context, &(struct fold_position){lane->fold.stream, thread->carried->number,
                                                       lane->fold.sequence, lane->fold.index});
        }
}
