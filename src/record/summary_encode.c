/* Lists a summary's totals as rows. It changes none, since the run may go on. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "format/meta.h"
#include "record/summary_state.h"

#define ROW(...) ((const uint64_t[TOTALS_COLUMNS_MAX]){__VA_ARGS__})

/* Totals that several threads share stand for none of them, so they have no tid. */
static void put_description(struct table_writer *tables, const struct thread_sums *thread)
{
    uint8_t items[3 * META_OVERHEAD + 64], *to;
    char name[48];

    if (thread->tenants == 1 && thread->description_size) {
        tables_put_bytes(tables, thread->description, thread->description_size);
        return;
    }
    to = meta_put_number(items, THREAD_NUMBER, thread->own.number);
    to = meta_put_number(to, THREAD_TID, thread->tenants == 1 ? thread->own.tid : 0);
    snprintf(name, sizeof name, "(%" PRIu64 " threads)", thread->tenants);
    if (thread->tenants > 1)
        to = meta_put_text(to, THREAD_NAME, name);
    tables_put_bytes(tables, items, (size_t)(to - items));
}

static void put_process(struct summary *summary, int64_t until)
{
    const struct pause_clock *clock = &summary->clock;
    int64_t earliest = summary->has_points ? summary->first_point : INT64_MAX;
    uint64_t events = 0;

    for (const struct thread_sums *thread = summary->threads; thread; thread = thread->next) {
        for (const struct event_sums *kind = thread->events; kind; kind = kind->next)
            events += kind->count;
        if (thread->has_row)
            earliest = MIN(earliest, (int64_t)thread->row[THREAD_ROW_FIRST_EVENT]);
    }
    tables_put_row(summary->tables, TOTALS_PROCESS,
                   ROW([RUN_EARLIEST] = (uint64_t)earliest, [RUN_UNTIL] = (uint64_t)until,
                       [RUN_EVENTS] = events, [RUN_FIRST_POINT] = (uint64_t)summary->first_point,
                       [RUN_POINT_WIDTH] = (uint64_t)1 << summary->resident.shift,
                       [RUN_RESIDENT] = summary->resident.level,
                       [RUN_MAPPED] = summary->mapped.level, [RUN_PAUSES] = clock->pauses,
                       [RUN_PAUSED_TIME] = (uint64_t)until - pause_clock_read(clock, until),
                       [RUN_FLUSHES] = summary->flushes, [RUN_FLUSH_TIME] = summary->flush_time,
                       [RUN_LONGEST_FLUSH] = summary->longest_flush));
    for (size_t i = 0; summary->has_points && i <= summary->resident.last; i++)
        tables_put_row(summary->tables, TOTALS_MEMORY,
                       ROW(summary->resident.highest[i], summary->mapped.highest[i]));
}

static void put_stack(struct table_writer *tables, const struct stack_sums *sums, uint64_t peak)
{
    struct block_sum live = sums->peak == peak ? sums->live_at_peak : sums->live;
    struct block_sum before = sums->peak == peak ? sums->allocated_at_peak : sums->allocated;

    tables_put_row(tables, TOTALS_STACKS,
                   ROW(sums->stack, sums->type, sums->flags, sums->allocated.blocks,
                       sums->allocated.bytes, sums->live.blocks, sums->live.bytes, live.blocks,
                       live.bytes, sums->allocated.blocks - before.blocks,
                       sums->allocated.bytes - before.bytes, sums->short_lived.blocks,
                       sums->short_lived.bytes, sums->freed_elsewhere.blocks,
                       sums->freed_elsewhere.bytes, sums->grown.blocks, sums->grown.bytes,
                       sums->longest_growth));
}

static void put_heap(struct table_writer *tables, struct heap_sums *heap)
{
    heap->row[HEAP_ROW_LIVE] = heap->curve.level;
    tables_put_row(tables, TOTALS_HEAP, heap->row);
    for (size_t i = 0; i <= heap->curve.last; i++)
        tables_put_row(tables, TOTALS_LEVELS, &heap->curve.highest[i]);
    for (size_t i = 0; i < TOTALS_CLASSES; i++)
        tables_put_row(tables, TOTALS_SIZES, heap->sizes[i]);
    for (uint32_t i = 0; i < heap->stack_count; i++)
        put_stack(tables, heap_stack_sums(heap, i), heap->row[HEAP_ROW_PEAK]);
    for (const struct failure_sums *failure = heap->failures; failure; failure = failure->next)
        tables_put_row(tables, TOTALS_FAILURES, failure->row);
}

static void put_paths(struct table_writer *tables, const struct thread_sums *thread, uint64_t now)
{
    for (const struct region_sums *at = thread->regions; at; at = at->next)
        tables_put_row(tables, TOTALS_REGIONS,
                       ROW(at->definition, at->inclusive + (at->open ? now : 0),
                           at->allocated + (at->open ? thread->own.allocated : 0), at->unended));
    for (const struct path_sums *at = thread->root.next; at; at = at->next)
        tables_put_row(tables, TOTALS_PATHS,
                       ROW(at->parent->number, at->region->number, at->stack, at->calls,
                           at->exclusive + (at == thread->path ? now - thread->own.now : 0),
                           at->allocated, at->lead_in, at->shortest,
                           at->range ? at->shortest + at->range - 1 : 0));
    for (const struct path_sums *at = thread->root.next; at; at = at->next)
        for (uint32_t i = 0; i < at->bucket_count; i++)
            if (at->buckets[i])
                tables_put_row(tables, TOTALS_DURATIONS,
                               ROW(at->number, at->first_bucket + i, at->buckets[i]));
    for (size_t i = 0; i < thread->depth; i++) {
        const struct open_span *span = &thread->open[i];

        if (span->path->region)
            tables_put_row(tables, TOTALS_OPEN_SPANS,
                           ROW(span->path->number, span->calls, now - span->start));
    }
}

static uint64_t rounded(double number)
{
    return (uint64_t)MIN(number + 0.5, 1e18);
}

static void put_thread(struct summary *summary, const struct thread_sums *thread, int64_t until)
{
    struct table_writer *tables = summary->tables;
    uint64_t row[THREAD_ROW_COLUMNS], now = summary_finish_row(summary, thread, until, row);

    row[THREAD_ROW_NUMBER] = thread->own.number;
    tables_put_row(tables, TOTALS_THREAD, row);
    for (const struct event_sums *at = thread->events; at; at = at->next)
        tables_put_row(tables, TOTALS_EVENTS,
                       ROW(at->key >> 32, (uint32_t)at->key, at->count,
                           at->allocated.blocks + rounded(at->sampled_blocks),
                           at->allocated.bytes + rounded(at->sampled_bytes)));
    put_paths(tables, thread, now);
    for (const struct sample_sums *at = thread->samples; at; at = at->next)
        tables_put_row(tables, TOTALS_SAMPLES, at->row);
}

/* All curves then have the same stretches. */
static void advance_curves(struct summary *summary, int64_t until)
{
    uint64_t offset = summary->has_points ? (uint64_t)until - (uint64_t)summary->first_point : 0;

    if (summary->has_points)
        summary->last_point = until;
    curve_advance(&summary->resident, offset);
    curve_advance(&summary->mapped, offset);
    for (struct heap_sums *heap = summary->heaps; heap; heap = heap->next)
        curve_advance(&heap->curve, offset);
}

void summary_encode(struct summary *summary, int64_t until)
{
    struct table_writer *tables = summary->tables;

    tables_begin(tables);
    for (const struct thread_sums *thread = summary->threads; thread; thread = thread->next) {
        put_description(tables, thread);
        until = thread->own.has_events ? MAX(until, thread->own.last_event) : until;
    }
    until = summary->has_points ? MAX(until, summary->last_point) : until;
    advance_curves(summary, until);
    put_process(summary, until);
    for (struct heap_sums *heap = summary->heaps; heap; heap = heap->next)
        put_heap(tables, heap);
    for (const struct thread_sums *thread = summary->threads; thread; thread = thread->next)
        if (thread->has_row)
            put_thread(summary, thread, until);
}
