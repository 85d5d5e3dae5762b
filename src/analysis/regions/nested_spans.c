/* Most events are the begins and ends of nested spans, whose fields mean nothing here. They need no
 * event to be filled in, and no search for the span that ends. */
#include "config.h"

#include "analysis/regions/nested_spans.h"

void nested_spans_take(struct nested_spans *nested, struct open_regions *open,
                       struct cursor *cursor, const struct counted_clock *clock, int64_t *time)
{
    struct stream_reader *reader = cursor->current;
    struct nested_span *top = &nested->stack[nested->depth];
    struct tally *tally = open->tally;
    const int64_t *times = reader->times, bound = MIN(cursor->bound, clock->next_edge);
    const uint64_t offset = clock->offset, *tags = reader->tags;
    const struct event_layout *layouts = reader->layouts;
    struct shape *shapes = reader->shapes;
    uint64_t now = open->now;
    size_t at = reader->at, count = reader->count;

    top->exclusive = open->exclusive;
    for (; at < count && times[at] < bound; at++) {
        uint64_t tag = tags[at], reading = (uint64_t)times[at] + offset;
        const litl_event_t *event = &layouts[tag].event;
        const struct cached_type *cached = tally_cache_slot(tally, event);
        struct region_tally *region = cached->type.region;

        if (unlikely(cached->fields != event->fields || cached->step == STEP_GENERAL))
            break;
        *top->exclusive += reading - now;
        now = reading;
        if (cached->step == STEP_BEGIN && likely(top < nested->stack + NESTED_SPANS_MAX)) {
            *++top = (struct nested_span){region, &region->totals.exclusive, times[at]};
            region_tally_open(region, now, open->allocated);
        } else if (cached->step == STEP_END && likely(top->region == region)) {
            region_tally_close(region, now, open->allocated);
            region->totals.calls++;
            if (unlikely(!durations_add(&region->durations,
                                        (uint64_t)times[at] - (uint64_t)top->time, 1)))
                tally->has_failed = true;
            top--;
        } else if (cached->step != STEP_SKIP) {
            break;
        }
        shapes[tag].rows += shapes[tag].stride;
    }
    if (at > reader->at)
        *time = times[at - 1];
    tally->counts.events += at - reader->at;
    reader->at = (uint32_t)at;
    nested->depth = (size_t)(top - nested->stack);
    open->exclusive = top->exclusive;
    open->now = now;
}

void nested_spans_hand_over(struct nested_spans *nested, struct open_regions *open,
                            const struct counted_clock *clock)
{
    for (size_t i = 1; i <= nested->depth && !open->tally->has_failed; i++) {
        const struct nested_span *span = &nested->stack[i];
        struct open_region *slot = open_regions_push(open, span->region);

        if (slot)
            *slot = (struct open_region){counted_clock_read(clock, span->time), span->time, 1,
                                         .began_in_range = true};
        open->tally->has_failed |= !slot;
    }
    nested->depth = 0;
}
