/* Most events are the begins and ends of nested spans, whose fields mean nothing here. They need no
 * event to be filled in, and no search for the span that ends. */
#include "config.h"

#include "analysis/regions/span_events.h"

void nested_spans_start(struct nested_spans *nested)
{
    nested->depth = 0;
    nested->stack[0] = (struct nested_span){0};
    memset(nested->steps, 0, sizeof nested->steps);
}

static size_t count_before(const struct stream_reader *reader, int64_t bound)
{
    size_t low = reader->at, high = reader->count;

    if (likely(reader->times[high - 1] < bound))
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (reader->times[middle] < bound)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* False if the general way has yet to see that definition. */
static bool find_step(struct nested_step *step, const struct tally *tally,
                      const litl_field_t *fields)
{
    const struct span_type *type = table_get(&tally->types, (uintptr_t)fields);

    if (type)
        *step = (struct nested_step){fields, type->region, .step = type->step};
    return type;
}

static bool find_path(struct nested_step *step, struct open_regions *open, uint32_t parent,
                      uint32_t stack)
{
    struct tally *tally = open->tally;
    uint64_t cut = tally->counts.cut_paths;

    if ((!step->call || step->stack != stack) &&
        !(step->call = tally_call(tally, step->region, open->process, stack)))
        return false;
    step->stack = stack;
    step->path = tally_path(tally, parent, step->call);
    step->parent = cut == tally->counts.cut_paths ? parent : UINT32_MAX; /* each cut counts */
    return true;
}

/* Gives the time that it has charged. */
ALWAYS_INLINE uint64_t charge_path(struct open_regions *open, uint32_t path, uint64_t now)
{
    uint64_t time = now - open->path_time;

    open->tally->paths.items[path].exclusive += time;
    open->path_time = now;
    return time;
}

/* Fills in the path of the span that is to follow `top`. False when out of memory. */
ALWAYS_INLINE bool enter_path(struct open_regions *open, struct nested_span *top,
                              struct nested_step *step, uint32_t stack, uint64_t now)
{
    if (unlikely(!step->call || step->parent != top->path || step->stack != stack) &&
        !find_path(step, open, top->path, stack))
        return false;
    uint64_t before = charge_path(open, top->path, now);
    top[1].call = step->call;
    top[1].path = step->path;
    if (!top->path && open->has_lead_ins)
        open->tally->paths.items[step->path].lead_in += before;
    return true;
}

/* Gives the number of the first event that it leaves. */
ALWAYS_INLINE size_t take(struct thread_reading *reading, size_t end, bool has_paths,
                          bool has_watcher)
{
    struct nested_spans *nested = reading->nested;
    struct open_regions *open = &reading->open;
    struct tally *tally = open->tally;
    const struct stream_reader *reader = reading->range->cursor.current;
    struct nested_span *top = &nested->stack[nested->depth];
    const struct nested_span *highest =
        nested->stack +
        (has_paths ? PATH_DEPTH_MAX - 1 - MIN(open->depth, PATH_DEPTH_MAX - 1) : NESTED_SPANS_MAX);
    const struct event_layout *layouts = reader->layouts;
    const int64_t *times = reader->times;
    const uint64_t *tags = reader->tags, offset = reading->clock.offset;
    uint64_t previous = (uint64_t)reading->last_time, gap = tally->counts.shortest_gap - 1;
    size_t at = reader->at;

    for (; at < end; at++) {
        uint64_t tag = tags[at], time = (uint64_t)times[at];
        struct nested_step *step = &nested->steps[tag % NESTED_STEPS];

        if (unlikely(step->fields != layouts[tag].event.fields) &&
            !find_step(step, tally, layouts[tag].event.fields))
            break;
        struct region_tally *region = step->region;
        *top->exclusive += time - previous;
        if (has_watcher && time != previous)
            span_events_show_time(reading, top->region, (int64_t)time, time - previous);
        gap = MIN(gap, time - previous - 1);
        previous = time;
        if (step->step == STEP_BEGIN && likely(top < highest)) {
            if (has_paths &&
                unlikely(!enter_path(
                    open, top, step,
                    layouts[tag].style == LAYOUT_CALL
                        ? (uint32_t)reader->shapes[tag].rows[layouts[tag].event.field_count]
                        : 0,
                    time + offset)))
                break;
            top++;
            top->region = region;
            top->exclusive = &region->totals.exclusive;
            top->time = (int64_t)time;
            region_tally_open(region, time + offset, open->allocated);
        } else if (step->step == STEP_END && likely(top->region == region)) {
            uint64_t duration = time - (uint64_t)top->time;

            region_tally_close(region, time + offset, open->allocated);
            region->totals.calls++;
            if (unlikely(!durations_add(&region->durations, duration, 1)))
                tally->has_failed = true;
            if (has_paths) {
                charge_path(open, top->path, time + offset);
                tally_count_path(tally, top->path, 1, 1, duration);
            }
            if (has_watcher)
                tally->watcher->on_span(tally->listener, region->name, region->activity, top->time,
                                        (int64_t)time, false);
            top--;
        } else if (step->step != STEP_SKIP) {
            break;
        }
        if (has_paths)
            reader->shapes[tag].rows += reader->shapes[tag].stride;
    }
    tally->counts.shortest_gap = gap + 1;
    nested->depth = (size_t)(top - nested->stack);
    open->exclusive = top->exclusive;
    open->now = previous + offset;
    open->path = top->path;
    return at;
}

void nested_spans_take(struct thread_reading *reading)
{
    struct nested_span *top = &reading->nested->stack[reading->nested->depth];
    struct cursor *cursor = &reading->range->cursor;
    struct stream_reader *reader = cursor->current;
    struct open_regions *open = &reading->open;
    struct tally *tally = open->tally;
    size_t first = reader->at;
    size_t end = count_before(reader, MIN(cursor->bound, reading->clock.next_edge));

    span_events_advance(reading, reading->last_time);
    top->exclusive = open->exclusive;
    top->path = open->path;
    if (tally->detail) {
        tally->paths.items[open->path].allocated += open->allocated - open->path_allocated;
        open->path_allocated = open->allocated;
        end = tally->watcher ? take(reading, end, true, true) : take(reading, end, true, false);
    } else {
        end = tally->watcher ? take(reading, end, false, true) : take(reading, end, false, false);
        /* Rows matter only to an event that is left in this window. */
        for (size_t at = first; end < reader->count && at < end; at++)
            reader->shapes[reader->tags[at]].rows += reader->shapes[reader->tags[at]].stride;
    }
    if (end > first)
        reading->last_time = reader->times[end - 1];
    tally->counts.events += end - first;
    reader->at = (uint32_t)end;
}

void nested_spans_hand_over(struct thread_reading *reading)
{
    struct nested_spans *nested = reading->nested;
    struct open_regions *open = &reading->open;

    for (size_t i = 1; i <= nested->depth && !open->tally->has_failed; i++) {
        const struct nested_span *span = &nested->stack[i];
        struct open_region *slot = open_regions_push(open, span->region);

        if ((open->tally->has_failed = !slot))
            break;
        *slot = (struct open_region){counted_clock_read(&reading->clock, span->time), span->time, 1,
                                     .began_in_range = true};
        if (!open->tally->detail)
            continue;
        slot->call = span->call;
        open->paths[++open->depth] = slot->path = span->path;
        if (open->depth == 1)
            open->outermost = (uint32_t)(slot - open->slots.items) + 1;
    }
    nested->depth = 0;
}
