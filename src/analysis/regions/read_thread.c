/* Reads a process's threads into a tally, one after another, with no merge by time. */
#include "config.h"

#include "analysis/regions/read_thread.h"

#include <math.h>

#include "read/event_text.h"

static void find_unended(struct thread_reading *reading);

static void pass_edges(struct thread_reading *reading, int64_t time)
{
    nested_spans_hand_over(reading);
    while (reading->clock.edge < reading->clock.end && reading->clock.next_edge <= time) {
        span_events_advance(reading, reading->clock.next_edge);
        enum time_edge_kind kind = counted_clock_pass(&reading->clock, time)->kind;

        /* A span that has ended before the range is on no path within it. */
        if (kind == EDGE_FROM && reading->open.tally->detail)
            open_regions_renew_paths(&reading->open);
        if (kind == EDGE_PAUSE) {
            find_unended(reading);
            span_events_interrupt(reading, false);
        }
    }
}

static void take_allocation(struct thread_reading *reading, const litl_event_t *event)
{
    double interval = (double)reading->open.process->info.sample_interval;

    if (event->name != reading->heap) {
        if (event->name == reading->other_heap || !role_names_equal(event->name, reading->heap)) {
            reading->other_heap = event->name;
            return;
        }
        reading->heap = event->name;
    }
    if (interval > 0 && event->size && role_of(event->name))
        reading->open.allocated += (uint64_t)MIN(
            -(double)event->size / expm1(-(double)event->size / interval) + 0.5, 0x1p62);
    else
        reading->open.allocated += event->size;
}

static void take_other(struct thread_reading *reading, const litl_event_t *event)
{
    struct tally *tally = reading->open.tally;

    if (!reading->clock.mask)
        return;
    if (event->kind == LITL_KIND_FLUSH)
        tally->counts.flush_time += event->values->u;
    else if ((event->kind == LITL_KIND_ALLOC || event->kind == LITL_KIND_REALLOC) && event->address)
        take_allocation(reading, event);
    else if (event_definition(event) && event_definition(event)->tracer == TRACER_CPU)
        tally->has_failed |= !cpu_profile_count(&tally->cpu, &tally->cpu_places, event);
    else if (event->kind == LITL_KIND_EVENT || event->kind == LITL_KIND_COUNTER)
        tally_skip_type(tally, event);
    tally->counts.coded += event_has_code(event);
    tally->counts.events -= event->kind == LITL_KIND_FLUSH || event->kind == LITL_KIND_LOST;
}

/* Ends after the range may still describe their spans. */
bool thread_reading_take(struct thread_reading *reading, const litl_event_t *event)
{
    struct codes *codes = reading->range->filter->codes;
    struct cursor *cursor = &reading->range->cursor;
    struct tally *tally = reading->open.tally;

    for (; event && likely(!tally->has_failed); event = cursor_next_mixed(cursor)) {
        if (unlikely(codes))
            event = codes_apply(codes, event);
        if (unlikely(event->kind == LITL_KIND_LOST)) {
            nested_spans_hand_over(reading);
            span_events_advance(reading, reading->last_time);
            find_unended(reading);
            span_events_interrupt(reading, true);
        }
        if (unlikely(event->time >= reading->clock.next_edge))
            pass_edges(reading, event->time);
        if (likely(reading->clock.mask))
            tally->counts.events++;
        else if (reading->clock.is_over && !reading->is_first &&
                 (event->kind == LITL_KIND_BEGIN || !reading->open.spans.top))
            return false;
        tally->counts.shortest_gap = shorter_gap(
            tally->counts.shortest_gap, (uint64_t)event->time - (uint64_t)reading->last_time);
        reading->last_time = event->time;
        if (likely(event->kind == LITL_KIND_BEGIN || event->kind == LITL_KIND_END))
            span_events_take(reading, event);
        else
            take_other(reading, event);
        /* The quick way does not add to `tracers`, so that must be settled first. */
        if (reading->clock.mask && reading->tracers & ~(1u << TRACER_IO) &&
            nested_spans_may_take(cursor))
            nested_spans_take(reading);
    }
    return true;
}

static bool count_unended(struct thread_reading *reading, const struct open_span *span)
{
    uint64_t key = span_events_unended_key(&reading->open, span);
    uint64_t *count = table_get(reading->unended, key);

    if (!count && !(count = table_add(reading->unended, key, sizeof *count)))
        return false;
    ++*count;
    return true;
}

/* The main thread lasts as long as its process, and so does one that is left within a span, unless
 * it may have lost the end. One that a join has waited for lasts until that returns. */
void thread_reading_finish(struct thread_reading *reading, bool has_read_all)
{
    struct open_regions *open = &reading->open;
    struct tally *tally = open->tally;
    const struct thread_end *joined = table_get(reading->thread_ends, reading->thread->info.tid);
    int64_t end = reading->last_time;

    nested_spans_hand_over(reading);
    if (!has_read_all)
        end = reading->range->last + 1;
    else if (reading->thread->kept.goes_on ||
             ((reading->is_main || open->spans.top) && !open->process->info.lost))
        end = MAX(end, reading->process_end);
    else if (joined->was_awaited && !open->spans.top)
        end = MAX(end, joined->time);
    reading->tracers |= (unsigned)joined->was_awaited << TRACER_PTHREAD;
    pass_edges(reading, end);
    span_events_advance(reading, end);
    for (const struct open_span *span;
         !tally->has_failed && (span = spans_innermost(&open->spans));) {
        if (reading->is_first)
            tally->has_failed = !count_unended(reading, span);
        span_events_end_early(reading, span, has_read_all && !open->process->kept.has_until);
    }
    tally->last_time = MAX(tally->last_time, end);
    tally->counts.threads += !!reading->tracers;
    /* A library's helper, such as MPI's, shows only its I/O. It sleeps for the rest of its time. */
    if (reading->tracers & ~(reading->is_main ? 0 : 1u << TRACER_IO))
        *(reading->is_worker ? &tally->idle : &tally->outside) += time_or_zero(open->outside);
}

bool thread_reading_start(struct thread_reading *reading, const litl_event_t *event)
{
    const struct thread *thread = reading->thread;
    const struct process *process = thread->process;
    struct tally *tally = reading->open.tally;

    reading->clock = reading->first_clock;
    reading->is_main = process->info.pid > 0 && thread->info.tid == (uint64_t)process->info.pid;
    int64_t start = event ? event->time : INT64_MAX;
    if (thread->kept.began_earlier && process->kept.has_from)
        start = MIN(start, process->info.kept_from);
    else if (!event && !thread->kept.goes_on)
        return false;
    if (reading->is_main && process->has_start)
        start = MIN(start, sync_time(&process->raw_line, process->start));
    if (start == INT64_MAX && !event)
        return false;
    reading->tracers = thread->kept.tracers;
    /* Those that OpenMP has had before are its workers. */
    reading->is_worker = !reading->is_main && thread->kept.tracers >> TRACER_OMP & 1;
    tally->first_time = MIN(tally->first_time, start);
    reading->last_time = start;
    while (counted_clock_pass(&reading->clock, start))
        continue;
    if (tally->watcher)
        tally->watcher->on_thread(tally->listener, thread);
    reading->open.now = reading->open.path_time = counted_clock_read(&reading->clock, start);
    reading->open.exclusive = &reading->open.outside;
    reading->open.has_lead_ins = reading->is_main;
    return true;
}

static void read_thread(struct thread_reading reading)
{
    struct cursor *cursor = &reading.range->cursor;
    struct tally *tally = reading.open.tally;
    struct nested_spans nested;

    nested_spans_start(reading.nested = &nested);
    cursor_clear(cursor);
    tally->has_failed |=
        !cursor_add(cursor, reading.thread, INT64_MIN, false) ||
        (tally->detail && !tally->paths.count && !vec_push(&tally->paths, (struct path_tally){0}));
    const litl_event_t *event = tally->has_failed ? NULL : cursor_next(cursor);
    if (!thread_reading_start(&reading, event))
        return;
    bool has_read_all = thread_reading_take(&reading, event);
    thread_reading_finish(&reading, has_read_all);
    open_regions_free(&reading.open);
}

/* Reads the thread a second time, from its start, since damage is not known before it is met. */
static void find_unended(struct thread_reading *reading)
{
    if (reading->knows_unended)
        return;
    struct tally *unused = calloc(1, sizeof *unused);
    struct report *report = reading->range->cursor.report;
    struct report unheard = {.trouble = report->trouble};
    struct selection range = *reading->range;

    range.cursor = (struct cursor){.wants_recorder_events = true,
                                   .takes_damage_as_loss = true,
                                   .has_few_streams = true,
                                   .report = &unheard};
    reading->knows_unended = true;
    if (unused)
        read_thread((struct thread_reading){{.tally = unused, .process = reading->open.process},
                                            .range = &range,
                                            .heap = reading->heap,
                                            .unended = reading->unended,
                                            .is_first = true,
                                            .knows_unended = true,
                                            .thread = reading->thread,
                                            .first_clock = reading->first_clock,
                                            .thread_ends = reading->thread_ends});
    reading->open.tally->has_failed |= !unused || unused->has_failed;
    cursor_free(&range.cursor);
    report->trouble = unheard.trouble;
    report->lacked_memory |= unheard.lacked_memory;
    if (unused)
        tally_free(unused);
    free(unused);
}

bool thread_ends_add(struct table *ends, const struct thread *thread)
{
    struct thread_end *end = table_get(ends, thread->info.tid);

    if (!end && !(end = table_add(ends, thread->info.tid, sizeof *end)))
        return false;
    end->count++;
    return true;
}

static bool list_tids(struct table *ends, const struct process *process)
{
    VEC_FOR_EACH (thread, &process->threads)
        if (!thread_ends_add(ends, thread))
            return false;
    return true;
}

void tally_read(struct tally *tally, const struct process_task *task, int64_t end,
                struct selection *range, const char *heap)
{
    struct process *process = task->process;
    time_edges_t edges = {0};
    struct table thread_ends = {0};

    tally->first_time = INT64_MAX;
    tally->last_time = INT64_MIN;
    range->cursor.wants_recorder_events = range->cursor.has_few_streams = true;
    range->cursor.takes_damage_as_loss = true;
    tally->has_failed |=
        !time_edges_find(&edges, process, range) || !list_tids(&thread_ends, process);
    for (size_t i = task->first_thread; !tally->has_failed && i < task->end_thread; i++) {
        struct table unended = {0};

        if (filter_wants_thread(range->filter, process->threads.items[i]))
            read_thread((struct thread_reading){{.tally = tally, .process = process},
                                                .range = range,
                                                .heap = heap,
                                                .unended = &unended,
                                                .thread = process->threads.items[i],
                                                .first_clock = counted_clock_start(&edges),
                                                .process_end = end,
                                                .thread_ends = &thread_ends});
        table_free(&unended, free);
    }
    table_free(&thread_ends, free);
    if (!tally->has_failed)
        tally->counts.paused_time += time_edges_paused(&edges, MAX(tally->first_time, range->from),
                                                       MIN(tally->last_time, range->last));
    free(edges.items);
}
