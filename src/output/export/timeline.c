/* Reads the processes of a timeline, twice if they have spans or heaps, and calls its format. */
#include "config.h"

#include "output/export/timeline.h"

#include "format/meta.h"
#include "output/export/gauges.h"
#include "output/export/track_events.h"
#include "output/export/window.h"
#include "read/event_text.h"

#define PROGRESS_STEPS (1 << 18)

struct timeline {
    struct export *export;
    struct tracks tracks;
    struct gauges gauges;
    struct selection selection;
    struct window window;
    struct flows flows;
    bool has_heaps, is_first;
    bool is_before_window; /* this reading has yet to start it */
    uint64_t done, total;  /* events, for progress */
};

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
    if (likely(++timeline->done % PROGRESS_STEPS))
        return true;
    report_progress(&timeline->export->input->report, "converting", timeline->done,
                    timeline->total);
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
static void read_processes(struct timeline *timeline, struct process *const *processes,
                           size_t count)
{
    struct export *export = timeline->export;

    timeline->is_before_window = export->filter->from.is_set;
    bool needs_all = timeline->has_heaps || (timeline->is_first && timeline->is_before_window);
    bool merges = needs_all || timeline->tracks.format->needs_one_order ||
                  (timeline->tracks.format->has_own_records && !timeline->is_first &&
                   process_has_tracer(*processes, TRACER_NONE));
    for (size_t i = 0; i < count; i++)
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
}

static bool defines(struct process *const *processes, size_t count, unsigned kind)
{
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < processes[i]->definitions.capacity; n++) {
            const struct definition *definition = processes[i]->definitions.slots[n].value;

            if (definition && definition->kind == kind)
                return true;
        }
    return false;
}

static void export_processes(struct timeline *timeline, struct process *const *processes,
                             size_t count)
{
    struct report *report = &timeline->export->input->report;
    litl_message_fn *function = report->function;
    uint64_t done = timeline->done;

    timeline->has_heaps = defines(processes, count, DEFINES_HEAP);
    timeline->is_first =
        timeline->has_heaps || timeline->export->filter->codes ||
        defines(processes, count, LITL_KIND_END) ||
        (timeline->export->filter->from.is_set && (defines(processes, count, LITL_KIND_BEGIN) ||
                                                   defines(processes, count, LITL_KIND_COUNTER)));
    if (timeline->is_first) {
        read_processes(timeline, processes, count);
        for (size_t i = 0; i < timeline->tracks.threads.count; i++)
            spans_free(&timeline->tracks.threads.items[i]->nesting.spans);
        gauges_rewind(&timeline->gauges, false);
        timeline->is_first = false;
        report->function = NULL; /* all trouble has been told of */
        done = timeline->done;
    }
    for (size_t i = 0; i < count; i++)
        tracks_group(&timeline->tracks, processes[i]);
    read_processes(timeline, processes, count);
    timeline->done += report->function ? timeline->done - done : 0;
    report->function = function;
    window_clear(&timeline->window);
    for (size_t i = 0; i < count; i++)
        track_events_outcome(&timeline->tracks, processes[i], timeline->selection.from,
                             timeline->selection.last);
    for (size_t i = 0; i < timeline->tracks.threads.count; i++)
        track_events_finish(&timeline->tracks, timeline->tracks.threads.items[i],
                            timeline->selection.last);
    tracks_close(&timeline->tracks);
    gauges_rewind(&timeline->gauges, true);
}

void timeline_export(struct export *export, const struct timeline_format *format, void *writer)
{
    struct timeline timeline = {
        export,
        .tracks = {export, .format = format, .writer = writer, .flows = &timeline.flows,
                   .lines.export = export},
        .window = {.items = &export->items, .has_thread_counters = format->has_thread_counters}};
    struct trace_set *input = export->input;
    VEC(struct process *) wanted = {0};

    export->filter->wants_recorder_events = true;
    export->items.codes = export->filter->codes;
    selection_init(&timeline.selection, export->filter, input, false);
    flows_find(&timeline.flows, export, &timeline.selection,
               format->has_own_records ? FLOWS_BY_ORDER : FLOWS_AS_ARROWS);
    if (format->take_flows)
        format->take_flows(writer, &timeline.flows);
    gauges_open(&timeline.gauges, export);
    VEC_FOR_EACH (process, &input->processes)
        if (filter_wants_process(export->filter, process) &&
            out_check(&export->out, vec_push(&wanted, process)))
            timeline.total += 2 * process->event_count;
    size_t group_size = format->needs_one_order ? wanted.count : 1;
    for (size_t i = 0; i < wanted.count && !export_must_stop(export); i += group_size)
        export_processes(&timeline, wanted.items + i, group_size);
    gauges_close(&timeline.gauges);
    flows_free(&timeline.flows);
    tracks_free(&timeline.tracks);
    cursor_free(&timeline.selection.cursor);
    free(wanted.items);
}
