/* The life of a summary, and when its totals are written.
 *
 * There is no thread to write them, so probes do. An update folds all that threads have recorded,
 * and writes a copy if one is due. Copies take a fiftieth of the time at most, but for those of a
 * heap that is an eighth larger than ever before. */
#include "config.h"

#include "record/summary.h"

#include <errno.h>
#include <unistd.h>

#include "record/attached.h"
#include "record/clock.h"
#include "record/control.h"
#include "record/fold_thread.h"
#include "record/registry.h"
#include "record/summary_state.h"
#include "record/warn.h"

#define MILLISECOND ((int64_t)1000000)
#define SHORTEST_PERIOD (10 * MILLISECOND)
#define LONGEST_PERIOD (1000 * MILLISECOND)
#define TIME_SHARE 50
#define FIRST_CREDIT (5 * MILLISECOND)
#define MOST_CREDIT (200 * MILLISECOND)

#define LEAST_GROWTH ((size_t)256 << 10)
#define LARGE_BLOCK ((size_t)1 << 20)
#define MOST_GROWTH_DOUBLINGS 4
#define LONGEST_STRIDE 4096

atomic_bool summary_is_on;

/* Probes read these with no lock, and so with no trace that is sure to be there. */
static _Atomic int64_t next_update;
static _Atomic uint64_t sample_interval;

static __thread struct {
    size_t bytes;
    unsigned doublings; /* of the bytes between updates, while those have found no growth */
} growth LITL_TLS_MODEL_;

const struct carry_options summary_memory = {.allocate = fold_allocate, .release = fold_release};

void *summary_add(struct summary *summary, struct pool *pool, struct map *map, uint64_t key,
                  size_t size)
{
    void *object = pool_take_zeroed(pool, size);

    if (object && map_put(map, pool, key, object))
        return object;
    pool_give(pool, object, size);
    summary->has_failed = true;
    return NULL;
}

void *summary_grow(struct summary *summary, struct pool *pool, void *items, size_t *capacity,
                   size_t wanted, size_t item_size)
{
    size_t larger = MAX(*capacity, 8);

    if (wanted <= *capacity)
        return items;
    while (larger < wanted && larger <= SIZE_MAX / 4 / item_size)
        larger *= 2;
    void *copy = larger < wanted ? NULL : pool_take_zeroed(pool, larger * item_size);
    if (!copy) {
        summary->has_failed = true;
        return NULL;
    }
    if (items)
        memcpy(copy, items, *capacity * item_size);
    pool_give(pool, items, *capacity * item_size);
    *capacity = larger;
    return copy;
}

static bool has_raw_clock(const struct trace *trace)
{
    return !strcmp(trace->clock, "counter") || !strcmp(trace->clock, "monotonic_raw");
}

static void set_up(struct summary *summary, const struct trace *trace)
{
    summary->observer = (struct carry_observer){.context = summary,
                                                .shared_event = summary_take_shared,
                                                .block = summary_take_block,
                                                .thread_end = summary_end_thread};
    sample_interval = summary->sample_interval = trace->preload.sample_interval;
    summary->start = has_raw_clock(trace) ? trace->start_time : INT64_MAX;
    summary->pid = (uint32_t)getpid();
    summary->has_parent = trace->has_parent;
    summary->traces_malloc = trace->preload.tracers >> TRACER_MALLOC & 1;
    summary->clock.edge = INT64_MIN;
    /* A child that is forked in a pause has no event for that. */
    if (trace->has_parent && has_raw_clock(trace) &&
        litl_key_(&trace->gate->public) == LITL_KEY_OFF_)
        summary->clock = (struct pause_clock){.is_paused = true, .edge = trace->start_time};
    summary->next_clock = summary->clock;
    summary->pool.options = summary->threads_pool.options = &summary_memory;
    summary->threads_end = &summary->threads;
    summary->last_update = clock_now();
    next_update = summary->next_copy = summary->last_update + SHORTEST_PERIOD;
    summary->credit = FIRST_CREDIT;
}

void summary_start(struct trace *trace)
{
    if (!trace->settings.is_summary || !trace->takes_definitions)
        return;
    struct summary *summary = sys_alloc(sizeof *summary);
    if (summary)
        set_up(summary, trace);
    if (!summary || !(summary->tables = sys_alloc(sizeof *summary->tables)) ||
        !(trace->fold = fold_new(trace, SIZE_MAX, &summary->observer))) {
        warn_once(&trace->has_warned, "no memory for a summary; recording a full trace");
        sys_free(summary ? summary->tables : NULL);
        sys_free(summary);
        return;
    }
    trace->summary = summary;
    trace->flushes = true;
    /* A reader could not tell whose blocks the frees in a side file are. */
    trace->backing = MAX(trace->backing, BACKING_POPULATE);
    summary_is_on = true;
}

void summary_forget(struct trace *trace)
{
    if (!trace->summary)
        return;
    summary_is_on = false;
    trace->summary = NULL;
}

void summary_free(struct trace *trace)
{
    struct summary *summary = trace->summary;

    if (summary && !trace->ends_with_process) {
        fold_free(trace->fold);
        for (struct thread_sums *thread = summary->threads; thread; thread = thread->next)
            pool_clear(&thread->pool);
        pool_clear(&summary->threads_pool);
        pool_clear(&summary->pool);
        summary_free_page_samples(summary);
        sys_free(summary->tables->chunks.bytes);
        sys_free(summary->tables);
        sys_free(summary->copy.chunks.bytes);
        sys_free(summary);
    }
    summary_forget(trace);
}

void summary_hurry(void)
{
    next_update = 0;
}

/* Leaves the fold frozen, with the threads' lock. */
static void catch_up(struct trace *trace)
{
    struct summary *summary = trace->summary;
    int64_t unused;
    struct carry_losses losses = carry_losses(fold_freeze(trace->fold, &unused));
    const struct pause_clock *next = &summary->next_clock;

    if (losses.blocks || losses.events)
        summary->has_failed = true;
    lock_take(&summary->threads_lock);
    summary->updates++;
    for (struct thread_sums *at = summary->threads; at && summary->has_new_pause; at = at->next)
        summary_pause_spans(at, pause_clock_read(next, next->edge));
    summary->has_new_pause = false;
    summary->clock = *next;
}

static void go_on(struct trace *trace)
{
    struct summary *summary = trace->summary;

    lock_release(&summary->threads_lock);
    fold_thaw(trace->fold);
    uint64_t too_deep = atomic_exchange(&summary->too_deep, 0);
    if (too_deep)
        trace_lose(trace, too_deep, "a thread has more open spans than a summary keeps");
    if (atomic_exchange(&summary->has_failed, false)) {
        warn_once(&trace->has_warned, "out of memory for the summary, which lacks some events");
        trace_set_flag(trace, HEADER_UNSEEN);
    }
}

static bool encode(struct summary *summary, int64_t until)
{
    summary_encode(summary, until);
    bool has_memory = tables_end(summary->tables, ++summary->copies);
    if (has_memory)
        summary_put_page_samples(summary);
    else
        summary->has_failed = true;
    return has_memory;
}

/* The stacks that the totals name go first. */
static void write_copy(struct registry *registry, struct trace *trace)
{
    struct summary *summary = trace->summary;

    for (struct lane *lane = registry->first; lane; lane = lane->next)
        if (lane->trace == trace && lane_holds_stacks(lane)) {
            lock_take(&lane->lock);
            if (lane->shared)
                lane_flush_all(lane);
            lock_release(&lane->lock);
        }
    lock_take(&trace->lock);
    int result = trace->sink.file.is_open && trace->sink.file.is_regular
                     ? summary_copy_write(&summary->copy, &trace->sink, &summary->tables->chunks)
                     : 0;
    if (result)
        warn_once(&trace->has_warned, "cannot write %.400s: %s; it keeps its earlier totals",
                  trace->sink.file.path, sys_error_text(-result));
    lock_release(&trace->lock);
}

static bool has_grown(const struct summary *summary)
{
    return summary->level - summary->lowest >= LEAST_GROWTH &&
           (summary->credit > 0 ||
            summary->level >= summary->highest_copied + summary->highest_copied / 8);
}

/* Gives whether the heap had grown. */
static bool update(struct registry *registry, struct trace *trace, bool must_write)
{
    struct summary *summary = trace->summary;
    int64_t start = clock_now();

    summary->credit =
        MIN(summary->credit + (start - summary->last_update) / TIME_SHARE, MOST_CREDIT);
    summary->last_update = start;
    next_update = summary->next_copy;
    catch_up(trace);
    int64_t folded = clock_now();
    bool is_higher = summary->level > summary->highest_copied;
    bool is_due =
        must_write || start >= summary->next_copy || has_grown(summary) || summary->has_new_failure;
    if (is_due) {
        summary->has_new_failure = false;
        summary->lowest = summary->level;
        summary->highest_copied = MAX(summary->highest_copied, summary->level);
    }
    bool is_encoded = is_due && encode(summary, has_raw_clock(trace) ? start : INT64_MIN);
    go_on(trace);
    if (is_encoded)
        write_copy(registry, trace);
    int64_t end = clock_now(), cost = end - folded;
    summary_count_flush(summary, (uint64_t)(end - start));
    if (is_due) {
        int64_t period = MIN(MAX((start - trace->start_time) / 8, SHORTEST_PERIOD), LONGEST_PERIOD);

        summary->credit = MAX(summary->credit - cost, -MOST_CREDIT);
        next_update = summary->next_copy = end + MAX(period, TIME_SHARE * cost);
    }
    return is_higher;
}

void summary_commit(struct registry *registry, struct trace *trace)
{
    update(registry, trace, true);
}

const uint8_t *summary_latest_copy(const struct trace *trace, size_t *size)
{
    *size = trace->summary->copy.chunks.size;
    return trace->summary->copy.chunks.bytes;
}

void summary_finish(struct trace *trace)
{
    struct summary *summary = trace->summary;

    if (!summary)
        return;
    catch_up(trace);
    for (struct thread_sums *thread = summary->threads; thread; thread = thread->next)
        summary_end_spans(summary, thread, false);
    int64_t end =
        trace->preload.is_attached && attached_until ? attached_until : summary->exit_time;
    bool is_encoded = encode(summary, has_raw_clock(trace) ? end : INT64_MIN);
    go_on(trace);
    const struct chunk_buffer *chunks = &summary->tables->chunks;
    if (!is_encoded || !trace_append_all(trace, chunks->bytes, chunks->size))
        summary_copy_keep(&summary->copy, is_encoded && trace->failure ? trace->failure : -ENOMEM);
}

static bool update_from_probe(bool only_if_due)
{
    struct guard guard;
    struct registry *registry = control_enter(&guard);

    if (!registry)
        return false;
    struct trace *trace = registry_process_trace(registry);
    bool is_higher = trace && trace->summary && (!only_if_due || clock_now() >= next_update) &&
                     update(registry, trace, false);
    control_leave(&guard);
    return is_higher;
}

/* A thread that records seldom looks at the clock before each event. */
void summary_stop_lane(struct summary_lane *lane)
{
    int64_t now = clock_now();

    lane->stride =
        now - lane->last_stop > SHORTEST_PERIOD ? 0 : MIN(2 * lane->stride + 32, LONGEST_STRIDE);
    lane->last_stop = now;
    if (now >= next_update)
        update_from_probe(true);
}

void summary_note_growth(size_t bytes)
{
    if (!summary_is_on)
        return;
    bytes = (size_t)MIN(MAX(bytes, sample_interval), LARGE_BLOCK);
    if ((growth.bytes += bytes) < LEAST_GROWTH << growth.doublings && bytes < LARGE_BLOCK)
        return;
    growth.bytes = 0;
    growth.doublings =
        update_from_probe(false) ? 0 : MIN(growth.doublings + 1, MOST_GROWTH_DOUBLINGS);
}

void summary_note_pause(void)
{
    if (summary_is_on)
        update_from_probe(false);
}
