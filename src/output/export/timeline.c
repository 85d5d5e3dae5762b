/* Reads the processes of a timeline, twice if they have spans or heaps, and calls its format. */
#include "config.h"

#include "output/export/timeline.h"

#include "format/meta.h"
#include "output/export/gauges.h"
#include "output/export/track_events.h"
#include "output/export/window.h"
#include "read/event_text.h"

#define PROGRESS_STEPS (1 << 18)

struct reading {
    struct export *export;
    struct items *items;
    struct tracks tracks;
    struct gauges gauges;
    struct selection selection;
    struct window window;
    bool has_heaps, is_first;
    bool is_before_window; /* this reading has yet to start it */
    uint64_t done, total;  /* events, for progress */
};

ALWAYS_INLINE void survey_event(struct reading *reading, const litl_event_t *event)
{
    struct item item;

    if (event->kind != LITL_KIND_BEGIN && event->kind != LITL_KIND_END)
        return;
    items_make(reading->items, event, &item);
    nesting_survey(&reading->tracks.own->nesting, item.class);
}

static void write_heap_size(struct reading *reading, const struct process *process,
                            const struct sample *sample)
{
    struct group *group = tracks_group(&reading->tracks, process);

    group->last = sample->time;
    reading->tracks.format->count(reading->tracks.writer, group, NULL, sample);
}

static void take_heap_event(struct reading *reading, const litl_event_t *event)
{
    bool is_shown = selection_admit(&reading->selection, event);
    struct sample sample;

    if (is_shown && !reading->is_first) {
        reading->export->omitted[OMITTED_HEAP_EVENTS]++;
        reading->export->omitted[OMITTED_STACKS] += event->stack != 0;
    }
    if (!gauges_enter(&reading->gauges, event, is_shown, reading->is_first, &sample))
        return;
    write_heap_size(reading, reading->tracks.own->thread->process, &sample);
}

ALWAYS_INLINE void turn_to_thread(struct reading *reading, const litl_event_t *event)
{
    if (unlikely(!reading->tracks.own || &reading->tracks.own->thread->info != event->thread))
        reading->tracks.own =
            tracks_of_thread(&reading->tracks, (const struct thread *)event->thread);
}

/* Counts an event. False if the work is to stop. */
ALWAYS_INLINE bool step(struct reading *reading)
{
    if (likely(++reading->done % PROGRESS_STEPS))
        return true;
    report_progress(&reading->export->input->report, "converting", reading->done, reading->total);
    return !export_must_stop(reading->export);
}

static void start_window(struct reading *reading)
{
    int64_t from = reading->selection.from;
    const struct gauge *gauge;
    struct sample sample;

    reading->is_before_window = false;
    if (from > reading->selection.last)
        return;
    if (reading->is_first)
        window_start(&reading->window, from);
    for (size_t i = 0; i < reading->window.kept.count; i++) {
        const litl_event_t *event = &reading->window.kept.items[i]->event;

        turn_to_thread(reading, event);
        if (reading->is_first) {
            survey_event(reading, event);
        } else if (export_admit(reading->export, event)) {
            reading->export->omitted[OMITTED_OUTSIDE] += event->kind == LITL_KIND_BEGIN;
            track_events_write(&reading->tracks, event);
        }
    }
    for (size_t place = 0;
         !reading->is_first && (gauge = gauges_next_due(&reading->gauges, &place, from, &sample));)
        write_heap_size(reading, gauge->process_heap->process, &sample);
}

/* Gives the first event in the window, or null. */
static __attribute__((noinline)) const litl_event_t *read_up_to_window(struct reading *reading)
{
    struct selection *selection = &reading->selection;
    const litl_event_t *event;

    while ((event = cursor_next_mixed(&selection->cursor)) && event->time < selection->from) {
        if (!step(reading))
            return NULL;
        turn_to_thread(reading, event);
        if (event_is_heap(event))
            gauges_enter_early(&reading->gauges, event, selection_admit(selection, event));
        else if (reading->is_first && reading->tracks.own->is_wanted &&
                 (event = selection_admit(selection, event)))
            window_take(&reading->window, event);
    }
    start_window(reading);
    return event;
}

/* Reads the threads that are in the cursor, and takes them out. */
static void read_merged(struct reading *reading)
{
    struct selection *selection = &reading->selection;

    reading->tracks.own = NULL;
    for (const litl_event_t *event = reading->is_before_window ? read_up_to_window(reading)
                                                               : cursor_next(&selection->cursor);
         event && event->time <= selection->last && step(reading);
         event = cursor_next_mixed(&selection->cursor)) {
        turn_to_thread(reading, event);
        if (event_is_heap(event))
            take_heap_event(reading, event);
        else if (unlikely(!reading->tracks.own->is_wanted ||
                          !(event = selection_admit(selection, event))))
            continue;
        else if (reading->is_first)
            survey_event(reading, event);
        else if (export_admit(reading->export, event))
            track_events_write(&reading->tracks, event);
    }
    cursor_clear(&selection->cursor);
}

/* Merging costs time, so threads come one after another unless they share a heap, an order, or the
 * counters that a window starts with. */
static void read_processes(struct reading *reading, struct process *const *processes, size_t count)
{
    struct export *export = reading->export;

    reading->is_before_window = export->filter->from.is_set;
    bool needs_all = reading->has_heaps || (reading->is_first && reading->is_before_window);
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < processes[i]->threads.count && !export_must_stop(export); n++) {
            const struct thread *thread = processes[i]->threads.items[n];

            if (reading->has_heaps || filter_wants_thread(export->filter, thread))
                must(cursor_add(&reading->selection.cursor, thread,
                                needs_all ? INT64_MIN : reading->selection.from, false));
            if (!needs_all && !reading->tracks.format->needs_one_order)
                read_merged(reading);
        }
    read_merged(reading);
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

static void export_processes(struct reading *reading, struct process *const *processes,
                             size_t count)
{
    struct report *report = &reading->export->input->report;
    litl_message_fn *function = report->function;
    uint64_t done = reading->done;

    reading->has_heaps = defines(processes, count, DEFINES_HEAP);
    reading->is_first =
        reading->has_heaps || reading->export->filter->codes ||
        defines(processes, count, LITL_KIND_END) ||
        (reading->export->filter->from.is_set && (defines(processes, count, LITL_KIND_BEGIN) ||
                                                  defines(processes, count, LITL_KIND_COUNTER)));
    if (reading->is_first) {
        read_processes(reading, processes, count);
        for (size_t i = 0; i < reading->tracks.threads.count; i++)
            spans_free(&reading->tracks.threads.items[i]->nesting.spans);
        gauges_rewind(&reading->gauges, false);
        reading->is_first = false;
        report->function = NULL; /* all trouble has been told of */
        done = reading->done;
    }
    for (size_t i = 0; i < count; i++)
        tracks_group(&reading->tracks, processes[i]);
    read_processes(reading, processes, count);
    reading->done += report->function ? reading->done - done : 0;
    report->function = function;
    window_clear(&reading->window);
    for (size_t i = 0; i < count; i++)
        track_events_outcome(&reading->tracks, processes[i], reading->selection.from,
                             reading->selection.last);
    for (size_t i = 0; i < reading->tracks.threads.count; i++)
        track_events_finish(&reading->tracks, reading->tracks.threads.items[i],
                            reading->selection.last);
    tracks_close(&reading->tracks);
    gauges_rewind(&reading->gauges, true);
}

void timeline_export(struct export *export, struct items *items,
                     const struct timeline_format *format, void *writer)
{
    struct reading reading = {
        export, items, .tracks = {export, items, .format = format, .writer = writer},
        .window = {.items = items, .has_thread_counters = format->has_thread_counters}};
    struct trace_set *input = export->input;
    VEC(struct process *) wanted = {0};

    export->filter->wants_recorder_events = true;
    items->codes = export->filter->codes;
    selection_init(&reading.selection, export->filter, input, false);
    gauges_open(&reading.gauges, export, items);
    for (size_t i = 0; i < input->processes.count; i++)
        if (filter_wants_process(export->filter, input->processes.items[i])) {
            must_push(&wanted, input->processes.items[i]);
            reading.total += 2 * input->processes.items[i]->event_count;
        }
    size_t group_size = format->needs_one_order ? wanted.count : 1;
    for (size_t i = 0; i < wanted.count && !export_must_stop(export); i += group_size)
        export_processes(&reading, wanted.items + i, group_size);
    gauges_close(&reading.gauges);
    tracks_free(&reading.tracks);
    cursor_free(&reading.selection.cursor);
    free(wanted.items);
}
