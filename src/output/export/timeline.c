/* Reads the processes of a timeline, twice if they have spans or heaps, and calls its format. */
#include "config.h"

#include "output/export/timeline_reading.h"

#include "format/meta.h"
#include "output/export/parts.h"
#include "output/export/track_events.h"
#include "read/event_text.h"

#define PROGRESS_STEPS (1 << 18)

ALWAYS_INLINE void find_crossing(struct timeline *timeline, const litl_event_t *event)
{
    struct item item;

    if (event->kind != LITL_KIND_BEGIN && event->kind != LITL_KIND_END)
        return;
    items_make(&timeline->export->items, event, &item);
    nesting_find_crossing(&timeline->tracks.own->nesting, item.class);
}

static void write_heap_size(struct timeline *timeline, const struct process *process,
                            const struct sample *sample)
{
    struct group *group = tracks_group(&timeline->tracks, process);

    if (!group)
        return;
    group->last = sample->time;
    track_events_sample(&timeline->tracks, group, NULL, sample);
}

static void take_heap_event(struct timeline *timeline, const litl_event_t *event)
{
    bool is_shown = selection_admit(&timeline->selection, event);
    struct sample sample;

    if (is_shown && !timeline->is_first) {
        timeline->export->omitted[OMITTED_HEAP_EVENTS]++;
        timeline->export->omitted[OMITTED_STACKS] += event->stack != 0;
    }
    if (gauges_enter(&timeline->gauges, event, is_shown, timeline->is_first, &sample))
        write_heap_size(timeline, timeline->tracks.own->thread->process, &sample);
}

/* False when out of memory. */
ALWAYS_INLINE bool switch_thread(struct timeline *timeline, const litl_event_t *event)
{
    struct tracks *tracks = &timeline->tracks;

    return likely(tracks->own && &tracks->own->thread->info == event->thread) ||
           (tracks->own = tracks_of_thread(tracks, (const struct thread *)event->thread));
}

/* Counts an event. False if the work is to stop. */
ALWAYS_INLINE bool step(struct timeline *timeline)
{
    if (likely(++timeline->steps % PROGRESS_STEPS))
        return true;
    parts_progress(timeline->export, PROGRESS_STEPS << !timeline->is_read_twice);
    return !export_must_stop(timeline->export);
}

static void start_window(struct timeline *timeline)
{
    int64_t from = timeline->selection.from;
    const struct gauge *gauge;
    struct sample sample;

    timeline->is_before_window = false;
    if (from > timeline->selection.last)
        return;
    if (timeline->is_first)
        window_start(&timeline->window, from);
    for (size_t i = 0; i < timeline->window.kept.count; i++) {
        const litl_event_t *event = &timeline->window.kept.items[i]->event;

        if (!switch_thread(timeline, event))
            return;
        if (timeline->is_first) {
            find_crossing(timeline, event);
        } else if (export_admit(timeline->export, event)) {
            timeline->export->omitted[OMITTED_OUTSIDE] += event->kind == LITL_KIND_BEGIN;
            track_events_write(&timeline->tracks, event);
        }
    }
    for (size_t place = 0; !timeline->is_first &&
                           (gauge = gauges_next_due(&timeline->gauges, &place, from, &sample));)
        write_heap_size(timeline, gauge->heap.process, &sample);
}

/* Gives the first event in the window, or null. */
static __attribute__((noinline)) const litl_event_t *read_up_to_window(struct timeline *timeline)
{
    struct selection *selection = &timeline->selection;
    const litl_event_t *event;

    while ((event = cursor_next_mixed(&selection->cursor)) && event->time < selection->from) {
        if (!step(timeline) || !switch_thread(timeline, event))
            return NULL;
        if (event_is_heap(event))
            gauges_enter_early(&timeline->gauges, event, selection_admit(selection, event));
        else if (timeline->is_first && timeline->tracks.own->is_wanted &&
                 (event = selection_admit(selection, event)))
            window_take(&timeline->window, event);
    }
    start_window(timeline);
    return event;
}

/* Reads the threads that are in the cursor, and takes them out. */
static void read_merged(struct timeline *timeline)
{
    struct selection *selection = &timeline->selection;

    timeline->tracks.own = NULL;
    for (const litl_event_t *event = timeline->is_before_window ? read_up_to_window(timeline)
                                                                : cursor_next(&selection->cursor);
         event && event->time <= selection->last && step(timeline) &&
         switch_thread(timeline, event);
         event = cursor_next_mixed(&selection->cursor)) {
        if (event_is_heap(event))
            take_heap_event(timeline, event);
        else if (unlikely(!timeline->tracks.own->is_wanted ||
                          !(event = selection_admit(selection, event))))
            continue;
        else if (timeline->is_first)
            find_crossing(timeline, event);
        else if (export_admit(timeline->export, event))
            track_events_write(&timeline->tracks, event);
    }
    cursor_clear(&selection->cursor);
}

/* Merging costs time, so threads come one after another unless they share a heap, an order, or the
 * counters that a window starts with. */
static void read_processes(struct timeline *timeline, struct report *report)
{
    struct process *const *processes = timeline->processes;
    struct export *export = timeline->export;

    selection_init(&timeline->selection, export->filter, export->input, false);
    timeline->selection.cursor.report = report;
    timeline->is_before_window = export->filter->from.is_set;
    bool needs_all = timeline->has_heaps || (timeline->is_first && timeline->is_before_window);
    bool merges = needs_all || (timeline->tracks.format->needs_one_order && !timeline->is_first) ||
                  (timeline->tracks.format->has_own_records && !timeline->is_first &&
                   process_has_tracer(*processes, TRACER_NONE));
    for (size_t i = 0; i < timeline->count; i++)
        for (size_t n = 0; n < processes[i]->threads.count && !export_must_stop(export); n++) {
            const struct thread *thread = processes[i]->threads.items[n];

            if (timeline->has_heaps || filter_wants_thread(export->filter, thread))
                out_check(&export->out,
                          cursor_add(&timeline->selection.cursor, thread,
                                     needs_all ? INT64_MIN : timeline->selection.from, false));
            if (!merges)
                read_merged(timeline);
        }
    read_merged(timeline);
    cursor_free(&timeline->selection.cursor);
}

struct timeline_needs timeline_find_needs(const struct filter *filter,
                                          struct process *const *processes, size_t count)
{
    bool has_heaps = trace_set_defines(processes, count, DEFINES_HEAP);

    return (struct timeline_needs){
        has_heaps,
        has_heaps || filter->codes || trace_set_defines(processes, count, LITL_KIND_END) ||
            (filter->from.is_set && (trace_set_defines(processes, count, LITL_KIND_BEGIN) ||
                                     trace_set_defines(processes, count, LITL_KIND_COUNTER)))};
}

void timeline_read_first(struct timeline *timeline, struct timeline_needs needs)
{
    struct report *report = timeline->export->report;

    timeline->has_heaps = needs.has_heaps;
    timeline->is_first = timeline->is_read_twice = needs.is_read_twice;
    if (!timeline->is_first)
        return;
    int earlier = report->trouble;
    report->trouble = 0;
    read_processes(timeline, report);
    timeline->has_met_damage = report->trouble;
    report->trouble = earlier ? earlier : report->trouble;
    VEC_FOR_EACH (own, &timeline->tracks.threads)
        spans_free(&own->nesting.spans);
    gauges_rewind(&timeline->gauges);
    timeline->is_first = false;
}

/* The first reading has told of all trouble, unless some is new. */
static void read_again(struct timeline *timeline)
{
    struct report quiet = {0};

    read_processes(timeline, &quiet);
    if (out_check(&timeline->export->out, !quiet.lacked_memory) && quiet.trouble &&
        !timeline->has_met_damage)
        report_damage(timeline->export->report, "%s", quiet.message);
}

void timeline_write(struct timeline *timeline, void *writer)
{
    struct tracks *tracks = &timeline->tracks;

    tracks->writer = writer;
    for (size_t i = 0; i < timeline->count; i++)
        tracks_group(tracks, timeline->processes[i]);
    if (timeline->is_read_twice)
        read_again(timeline);
    else
        read_processes(timeline, timeline->export->report);
    for (size_t i = 0; i < timeline->count; i++)
        track_events_outcome(tracks, timeline->processes[i], timeline->selection.from,
                             timeline->selection.last);
    for (size_t i = 0; i < tracks->threads.count; i++)
        track_events_finish(tracks, tracks->threads.items[i], timeline->selection.last);
    tracks_close(tracks);
    parts_progress(timeline->export, timeline->steps % PROGRESS_STEPS << !timeline->is_read_twice);
}

void timeline_use_export(struct timeline *timeline, struct export *export)
{
    timeline->export = timeline->tracks.export = timeline->tracks.lines.export = export;
    timeline->gauges.export = export;
    timeline->window.items = &export->items;
    VEC_FOR_EACH (own, &timeline->tracks.threads)
        own->nesting.out = &export->out;
}

void timeline_close(struct timeline **timeline)
{
    if (!*timeline)
        return;
    window_clear(&(*timeline)->window);
    tracks_close(&(*timeline)->tracks);
    gauges_close(&(*timeline)->gauges);
    free(*timeline);
    *timeline = NULL;
}

void timeline_join(struct timeline *joined, struct timeline *next)
{
    VEC_FOR_EACH (own, &next->tracks.threads) {
        struct thread_tracks *copy = tracks_of_thread(&joined->tracks, own->thread);

        if (!copy)
            return;
        copy->nesting.crossing = own->nesting.crossing;
        own->nesting.crossing.items = NULL;
    }
    joined->count++;
    joined->has_met_damage |= next->has_met_damage;
    parts_progress(joined->export, next->steps % PROGRESS_STEPS);
}
