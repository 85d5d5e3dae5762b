/* Reads the processes of a timeline, twice if they have spans or heaps, and calls its format. */
#include "config.h"

#include "output/export/timeline.h"

#include "format/meta.h"
#include "output/export/gauges.h"
#include "output/export/parts.h"
#include "output/export/track_events.h"
#include "output/export/window.h"
#include "read/event_text.h"

#define PROGRESS_STEPS (1 << 18)

/* One part: a process, or all of them if they need one order. */
struct timeline {
    struct export *export;
    struct process *const *processes;
    size_t count;
    struct tracks tracks;
    struct gauges gauges;
    struct selection selection;
    struct window window;
    bool has_heaps, is_first;
    bool is_before_window; /* this reading has yet to start it */
    bool is_read_twice, has_met_damage;
    uint64_t steps; /* events, for progress */
};

struct timelines {
    const struct timeline_format *format;
    void *writer;
    VEC(struct process *) wanted;
    struct flows flows;
    struct viewer_ids ids;
    struct timeline *
        *waiting; /* by part: those that have been read once, and wait for their turn */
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

static bool defines(const struct timeline *timeline, unsigned kind)
{
    for (size_t i = 0; i < timeline->count; i++)
        for (size_t n = 0; n < timeline->processes[i]->definitions.capacity; n++) {
            const struct definition *definition =
                timeline->processes[i]->definitions.slots[n].value;

            if (definition && definition->kind == kind)
                return true;
        }
    return false;
}

static void read_first(struct timeline *timeline)
{
    const struct filter *filter = timeline->export->filter;
    struct report *report = timeline->export->report;

    timeline->has_heaps = defines(timeline, DEFINES_HEAP);
    timeline->is_first = timeline->is_read_twice =
        timeline->has_heaps || filter->codes || defines(timeline, LITL_KIND_END) ||
        (filter->from.is_set &&
         (defines(timeline, LITL_KIND_BEGIN) || defines(timeline, LITL_KIND_COUNTER)));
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
    parts_progress(timeline->export, timeline->steps % PROGRESS_STEPS << !timeline->is_read_twice);
}

static void use_export(struct timeline *timeline, struct export *export)
{
    timeline->export = timeline->tracks.export = timeline->tracks.lines.export = export;
    timeline->gauges.export = export;
    timeline->window.items = &export->items;
    VEC_FOR_EACH (own, &timeline->tracks.threads)
        own->nesting.out = &export->out;
}

static void close_timeline(struct timeline **timeline)
{
    if (!*timeline)
        return;
    window_clear(&(*timeline)->window);
    tracks_close(&(*timeline)->tracks);
    gauges_close(&(*timeline)->gauges);
    free(*timeline);
    *timeline = NULL;
}

static int start_part(void *context, struct export *part)
{
    struct timelines *all = context;
    const struct timeline_format *format = all->format;
    struct timeline *timeline = all->waiting[part->part] = malloc(sizeof *timeline);

    if (!timeline)
        return report_no_memory(part->report);
    *timeline =
        (struct timeline){.processes = all->wanted.items + part->part,
                          .count = format->needs_one_order ? all->wanted.count : 1,
                          .tracks = {.format = format, .flows = &all->flows, .ids = &all->ids},
                          .window.has_thread_counters = format->has_thread_counters};
    use_export(timeline, part);
    read_first(timeline);
    if (format->write_part) {
        format->write_part(part, timeline);
        close_timeline(&all->waiting[part->part]);
    }
    return 0;
}

static int finish_part(void *context, struct export *part)
{
    struct timelines *all = context;
    struct timeline **timeline = &all->waiting[part->part];

    if (*timeline) {
        filter_give_back(part->filter, part->report);
        use_export(*timeline, part->whole);
        timeline_write(*timeline, all->writer);
        close_timeline(timeline);
    }
    return 0;
}

static int run_parts(struct export *export, struct timelines *all)
{
    size_t count = all->format->needs_one_order ? all->wanted.count > 0 : all->wanted.count;

    if (export_must_stop(export))
        return 0;
    all->waiting = calloc(count + 1, sizeof(struct timeline *));
    if (!out_check(&export->out, all->waiting))
        return 0;
    int result = parts_run(export, &(struct parts){count, all, start_part, finish_part});
    for (size_t i = 0; i < count; i++) {
        if (all->waiting[i])
            use_export(all->waiting[i], export);
        close_timeline(&all->waiting[i]);
    }
    free(all->waiting);
    return result;
}

int timeline_export(struct export *export, const struct timeline_format *format, void *writer)
{
    struct timelines all = {format, .writer = writer};
    struct trace_set *input = export->input;
    struct selection selection;

    export->filter->wants_recorder_events = true;
    selection_init(&selection, export->filter, input, false);
    flows_find(&all.flows, export, &selection,
               format->has_own_records ? FLOWS_BY_ORDER : FLOWS_AS_ARROWS);
    if (format->take_flows)
        format->take_flows(writer, &all.flows);
    out_check(&export->out,
              format->has_no_ids || viewer_ids_assign(&all.ids, input, export->filter));
    VEC_FOR_EACH (process, &input->processes)
        if (filter_wants_process(export->filter, process) &&
            out_check(&export->out, vec_push(&all.wanted, process)))
            export->total += 2 * process->event_count;
    int result = run_parts(export, &all);
    flows_free(&all.flows);
    table_free(&all.ids.changed, NULL);
    free(all.wanted.items);
    return result;
}
