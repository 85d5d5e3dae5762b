/* Gives begins and ends their meaning, and tells a watcher of them. */
#include "config.h"

#include "analysis/regions/span_events.h"

#include <math.h>

#include "analysis/spans/traced_calls.h"

void span_events_show_time(const struct thread_reading *reading, const struct region_tally *nested,
                           int64_t time, uint64_t length)
{
    const struct region_watcher *watcher = reading->open.tally->watcher;
    const struct open_span *top = spans_innermost(&reading->open.spans);
    const struct region_tally *region = nested ? nested : top ? top->name : NULL;

    watcher->on_time(reading->open.tally->listener, region ? region->name : NULL,
                     region               ? region->activity
                     : reading->is_worker ? ACTIVITY_OPENMP
                                          : ACTIVITY_COMPUTE,
                     (int64_t)((uint64_t)time - length), time);
}

static void show_span(const struct thread_reading *reading, const struct region_tally *region,
                      const struct open_region *span, bool is_unended)
{
    const struct region_watcher *watcher = reading->open.tally->watcher;
    const struct selection *range = reading->range;

    watcher->on_span(reading->open.tally->listener, region->name, region->activity,
                     MAX(span->time, range->from),
                     reading->clock.is_over ? range->last + 1 : reading->time, is_unended);
}

void span_events_advance(struct thread_reading *reading, int64_t time)
{
    uint64_t now = counted_clock_read(&reading->clock, time);

    if (unlikely(reading->open.tally->watcher) && now != reading->open.now)
        span_events_show_time(reading, reading->nested->stack[reading->nested->depth].region, time,
                              now - reading->open.now);
    open_regions_advance(&reading->open, now);
    reading->time = time;
}

/* A span's calls are those of its `count`. Of folded polls, only `inside` is their time. */
static void end_special(struct thread_reading *reading, const struct span_type *type,
                        struct open_region *ended, const litl_event_t *event)
{
    uint64_t time = reading->open.now - ended->start;
    uint64_t whole = (uint64_t)event->time - (uint64_t)ended->time;

    if (type->is_join && reading->joining && whole > JOIN_WITHOUT_WAIT_NS) {
        reading->joining->was_awaited = reading->joining->count == 1;
        reading->joining->time = event->time;
    }
    if (type->count_field >= 0)
        ended->calls = time_or_zero(event->values[type->count_field].u);
    if (type->inside_field < 0) {
        open_regions_count(&reading->open, type->region, ended, !!ended->calls, time);
        return;
    }
    uint64_t inside = time_or_zero(event->values[type->inside_field].u);
    uint64_t each = inside / MAX(ended->calls, 1);
    if (time < whole) {
        double part = (double)time / (double)whole;

        inside = (uint64_t)((double)inside * part + 0.5);
        ended->calls = (uint64_t)ceil((double)ended->calls * part);
    }
    open_regions_give_back(&reading->open, type->region, ended, time - inside);
    open_regions_count(&reading->open, type->region, ended, ended->calls, each);
}

static bool is_inside_mpi(const struct spans *spans)
{
    for (uint32_t place = spans->top; place; place = spans->pool.items[place - 1].below)
        if (((const struct region_tally *)spans->pool.items[place - 1].name)->tracer == TRACER_MPI)
            return true;
    return false;
}

static void begin_special(struct thread_reading *reading, const struct span_type *type,
                          struct open_region *span, const litl_event_t *event)
{
    /* The threads that MPI joins are its helpers, which sleep. */
    if (type->is_join)
        reading->joining =
            type->joined_field < 0 || is_inside_mpi(&reading->open.spans)
                ? NULL
                : table_get(reading->thread_ends, event->values[type->joined_field].u);
    if (type->is_resumed)
        span->calls = 0;
    if (type->count_field >= 0)
        span->calls = time_or_zero(event->values[type->count_field].u);
    if (type->thread_field >= 0 && event->values[type->thread_field].u)
        reading->is_worker = !reading->is_main;
    if (type->level_field >= 0 && !event->values[type->level_field].u && !reading->clock.is_over)
        reading->open.tally->counts.mpi_pauses++;
}

void span_events_take(struct thread_reading *reading, const litl_event_t *event)
{
    struct open_regions *open = &reading->open;
    const struct cached_type *cached = tally_cache_slot(open->tally, event);
    const struct span_type *type = &cached->type;
    struct open_region *span;

    if (unlikely(cached->fields != event->fields) &&
        !tally_find_type(open->tally, reading->range->filter, event))
        return;
    struct region_tally *region = type->region;
    if (unlikely(!region))
        return;
    if (reading->nested->depth)
        nested_spans_hand_over(reading);
    span_events_advance(reading, event->time);
    if (event->kind == LITL_KIND_BEGIN) {
        if (unlikely(!(span = open_regions_begin(open, region, event->stack)))) {
            open->tally->has_failed = true;
            return;
        }
        span->time = event->time;
        span->calls = 1;
        reading->tracers |= 1u << region->tracer;

        span->began_in_range = reading->clock.mask;
        if (unlikely(type->is_special))
            begin_special(reading, type, span, event);
    } else if (unlikely(!region->open)) {
        open->tally->counts.unbegun += reading->clock.mask && !open->process->kept.is_attached;
    } else if (unlikely(!(span = open_regions_end(open, region)))) {
        open->tally->has_failed = true;
    } else if (likely(span->began_in_range) || open->now != span->start) {
        if (unlikely(open->tally->watcher))
            show_span(reading, region, span, false);
        if (unlikely(type->is_special))
            end_special(reading, type, span, event);
        else
            open_regions_count(open, region, span, !!span->calls, open->now - span->start);
    }
}

bool span_events_end_early(struct thread_reading *reading, const struct open_span *span,
                           bool is_unended)
{
    struct open_regions *open = &reading->open;
    struct region_tally *region = (struct region_tally *)span->name;
    const struct open_region *ended =
        spans_end_this(&open->spans, span) ? open_regions_close(open, region, span) : NULL;

    open->tally->has_failed |= !ended;
    if (!ended || (!ended->began_in_range && open->now == ended->start))
        return false;
    open_regions_count(open, region, ended, !!ended->calls, open->now - ended->start);
    if (open->tally->watcher)
        show_span(reading, region, ended, is_unended);
    region->unended += is_unended;
    open->tally->counts.unended += is_unended;
    return true;
}

uint64_t span_events_unended_key(const struct open_regions *open, const struct open_span *span)
{
    const struct region_tally *region = span->name;
    const struct open_region *slot = &open->slots.items[spans_slot(&open->spans, span)];

    return hash_bytes(region_key(region->name, region->tracer), &slot->time, sizeof slot->time);
}

static bool take_unended(struct thread_reading *reading, const struct open_span *span)
{
    uint64_t *count = table_get(reading->unended, span_events_unended_key(&reading->open, span));

    if (!count || !*count)
        return false;
    --*count;
    return true;
}

/* An end that never comes was most likely in this pause or loss. A traced call seldom has events
 * inside, so the end that follows a loss is that of another call. */
void span_events_interrupt(struct thread_reading *reading, bool is_loss)
{
    struct open_regions *open = &reading->open;

    nested_spans_hand_over(reading);
    for (uint32_t place = open->spans.top; place && !open->tally->has_failed;) {
        const struct open_span *span = &open->spans.pool.items[place - 1];
        enum tracer_id tracer = ((const struct region_tally *)span->name)->tracer;
        bool is_call = tracer == TRACER_MPI || tracer == TRACER_IO || tracer == TRACER_PTHREAD;

        place = span->below;
        if ((is_loss && is_call) ||
            (!reading->is_first && (is_loss || tracer != TRACER_FUNCTIONS) &&
             take_unended(reading, span)))
            open->tally->counts.interrupted += span_events_end_early(reading, span, true);
    }
}
