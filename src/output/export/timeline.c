/* Reads the processes of a timeline, twice if they have spans or heaps, and calls its format. */
#include "config.h"

#include "output/export/timeline.h"

#include <stdio.h>

#include "format/meta.h"
#include "output/export/gauges.h"
#include "output/export/tracks.h"
#include "output/export/window.h"
#include "read/event_text.h"
#include "read/gaps.h"

#define PROGRESS_STEPS (1 << 18)

struct reading {
    struct export *export;
    struct items *items;
    struct tracks tracks;
    struct gauges gauges;
    struct selection selection;
    struct window window;
    struct thread_tracks *own; /* of the latest event's thread */
    struct table end_classes;  /* by the ids of a begin's class and its end's */
    bool has_heaps, is_first;
    bool is_before_window; /* this reading has yet to start it */
    uint64_t done, total;  /* events, for progress */
};

double sample_as_double(struct export *export, const struct sample *sample)
{
    uint64_t size = sample->type == LITL_FIELD_INT && sample->value.i < 0 ? 0 - sample->value.u
                                                                          : sample->value.u;

    if (sample->type == LITL_FIELD_DOUBLE)
        return sample->value.d;
    export->omitted[OMITTED_DIGITS] += size && size >> __builtin_ctzll(size) >> 53;
    return sample->type == LITL_FIELD_INT ? (double)sample->value.i : (double)sample->value.u;
}

ALWAYS_INLINE struct track *track_at(struct reading *reading, uint32_t lane, int64_t time)
{
    struct track *track = tracks_lane(&reading->tracks, reading->own, lane);

    track->last = time;
    track->group->last = MAX(track->group->last, time);
    return track;
}

/* A copy of the class under another name, for a format that defines each class once. */
static struct item_class *class_of_stray_end(struct reading *reading, const litl_event_t *event,
                                             const struct item *item)
{
    litl_event_t stray = *event;

    stray.name = items_own_label(reading->items, item->class->name->text, " (end)")->text;
    stray.kind = LITL_KIND_EVENT;
    return items_class(reading->items, &stray, event->fields, event->field_count, event->data_size);
}

static bool has_key(const struct item_class *class, const struct label *name)
{
    return item_class_has_field(class, name) || (class->has_data && class->data_name == name);
}

static struct label *name_apart(struct items *items, struct label *name,
                                const struct item_class *begin, const struct item_class *end)
{
    if (has_key(begin, name))
        do
            name = items_label_with(items, name->text, " (end)");
        while (has_key(begin, name) || has_key(end, name));
    return name;
}

/* A copy of an end's class in which no field has the name of one of its begin's. */
static struct item_class *class_apart(struct reading *reading, const struct item_class *begin,
                                      const struct item_class *end)
{
    uint64_t key = (uint64_t)begin->id << 32 | end->id;
    struct item_class *copy = table_get(&reading->end_classes, key);
    size_t size = sizeof *end + end->field_count * sizeof *end->fields;

    if (likely(copy))
        return copy;
    copy = memcpy(must_alloc(1, size), end, size);
    copy->is_defined = false;
    for (uint32_t i = 0; i < end->field_count; i++)
        copy->fields[i].name = name_apart(reading->items, end->fields[i].name, begin, copy);
    copy->data_name = name_apart(reading->items, end->data_name, begin, copy);
    must(table_put(&reading->end_classes, key, copy));
    return copy;
}

static void write_bare(struct reading *reading, struct track *track, struct label *name,
                       litl_kind_t kind, int64_t time)
{
    const struct timeline_format *format = reading->tracks.format;
    litl_event_t bare = {.kind = kind, .name = name->text};
    struct item item = {.class = items_class(reading->items, &bare, NULL, 0, false), .time = time};

    (kind == LITL_KIND_BEGIN ? format->begin : format->end)(reading->tracks.writer, track, &item);
}

/* It is stamped at its end, and began after the thread's previous event. */
static void write_pause(struct reading *reading, const struct item *item)
{
    struct track *track = tracks_lane(&reading->tracks, reading->own, 0);
    int64_t start = time_between(
        (int64_t)MIN(item->values->u, (uint64_t)time_between(track->last, item->time)), item->time);

    if (reading->tracks.format->pause) {
        reading->tracks.format->pause(reading->tracks.writer, track, start, item->time);
    } else {
        write_bare(reading, track, item->class->name, LITL_KIND_BEGIN, start);
        write_bare(reading, track, item->class->name, LITL_KIND_END, item->time);
    }
    track_at(reading, 0, item->time);
}

ALWAYS_INLINE void write_event(struct reading *reading, const litl_event_t *event)
{
    const struct timeline_format *format = reading->tracks.format;
    void *writer = reading->tracks.writer;
    uint64_t *omitted = reading->export->omitted;
    const struct open_span *span;
    struct item item;

    items_make(reading->items, event, &item);
    omitted[OMITTED_STACKS] += event->stack != 0;
    if (event->kind == LITL_KIND_BEGIN) {
        span = spans_begin(&reading->own->spans, item.class, false);
        omitted[span->is_crossing ? OMITTED_NESTING : OMITTED_DEPTH] += span->lane > 0;
        format->begin(writer, track_at(reading, span->lane, item.time), &item);
    } else if (event->kind == LITL_KIND_END &&
               (span = spans_end(&reading->own->spans, item.class->name, false))) {
        if (format->merges_fields && (item.class->field_count || item.class->has_data))
            item.class = class_apart(reading, span->class, item.class);
        format->end(writer, track_at(reading, span->lane, item.time), &item);
    } else if (event->kind == LITL_KIND_COUNTER && event->field_count == 1 &&
               event->fields->type <= LITL_FIELD_DOUBLE) {
        struct track *track = track_at(reading, 0, item.time);

        omitted[OMITTED_FIELDS] += event->data_size > 0;
        format->count(writer, track->group, track,
                      &(struct sample){item.class->name, item.time, event->fields->type,
                                       *event->values, role_of(event->name) == ROLE_RESIDENT});
    } else if (event->kind == LITL_KIND_FLUSH) {
        write_pause(reading, &item);
    } else {
        if (unlikely(event->kind == LITL_KIND_END)) {
            item.class = class_of_stray_end(reading, event, &item);
            omitted[OMITTED_BEGINS]++;
        }
        format->instant(writer, track_at(reading, 0, item.time), &item);
    }
}

ALWAYS_INLINE void rehearse_event(struct reading *reading, const litl_event_t *event)
{
    struct item item;

    if (event->kind != LITL_KIND_BEGIN && event->kind != LITL_KIND_END)
        return;
    items_make(reading->items, event, &item);
    if (event->kind == LITL_KIND_BEGIN)
        spans_begin(&reading->own->spans, item.class, true);
    else
        spans_end(&reading->own->spans, item.class->name, true);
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
    write_heap_size(reading, reading->own->thread->process, &sample);
}

ALWAYS_INLINE void turn_to_thread(struct reading *reading, const litl_event_t *event)
{
    if (unlikely(!reading->own || &reading->own->thread->info != event->thread))
        reading->own = tracks_of_thread(&reading->tracks, (const struct thread *)event->thread);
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
            rehearse_event(reading, event);
        } else if (export_admit(reading->export, event)) {
            reading->export->omitted[OMITTED_OUTSIDE] += event->kind == LITL_KIND_BEGIN;
            write_event(reading, event);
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

    while ((event = merge_next_mixed(&selection->merge)) && event->time < selection->from) {
        if (!step(reading))
            return NULL;
        turn_to_thread(reading, event);
        if (event_is_heap(event))
            gauges_enter_early(&reading->gauges, event, selection_admit(selection, event));
        else if (reading->is_first && reading->own->is_wanted &&
                 (event = selection_admit(selection, event)))
            window_take(&reading->window, event);
    }
    start_window(reading);
    return event;
}

/* Reads the threads that are in the merge, and takes them out. */
static void read_merged(struct reading *reading)
{
    struct selection *selection = &reading->selection;

    reading->own = NULL;
    for (const litl_event_t *event = reading->is_before_window ? read_up_to_window(reading)
                                                               : merge_next(&selection->merge);
         event && event->time <= selection->last && step(reading);
         event = merge_next_mixed(&selection->merge)) {
        turn_to_thread(reading, event);
        if (event_is_heap(event))
            take_heap_event(reading, event);
        else if (unlikely(!reading->own->is_wanted || !(event = selection_admit(selection, event))))
            continue;
        else if (reading->is_first)
            rehearse_event(reading, event);
        else if (export_admit(reading->export, event))
            write_event(reading, event);
    }
    merge_clear(&selection->merge);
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
                must(merge_add(&reading->selection.merge, thread,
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

static void end_open_spans(struct reading *reading, struct thread_tracks *own)
{
    int64_t last = reading->selection.last;
    bool is_clipped = spans_latest(&own->spans) && input_end_time(own->thread->process) > last;

    reading->own = own;
    for (struct label *name; (name = spans_latest(&own->spans));) {
        uint32_t lane = spans_end(&own->spans, name, false)->lane;
        struct track *track =
            is_clipped ? track_at(reading, lane, last + 1) : own->lanes.items[lane];

        reading->export->omitted[is_clipped ? OMITTED_OUTSIDE : OMITTED_ENDS]++;
        if (is_clipped || reading->tracks.format->closes_spans)
            write_bare(reading, track, name, LITL_KIND_END, track->group->last);
    }
}

static void write_remark(struct reading *reading, const char *name, const char *why, int64_t time)
{
    static const litl_field_t field = {"why", LITL_FIELD_STRING};

    write_event(reading, &(litl_event_t){.time = time,
                                         .kind = LITL_KIND_EVENT,
                                         .name = items_own_label(reading->items, name, "")->text,
                                         .field_count = why != NULL,
                                         .fields = &field,
                                         .values = &(litl_value_t){.s = why}});
}

/* A timeline is passed on without our notes, so it says itself what is missing. */
static void write_outcome(struct reading *reading, const struct process *process)
{
    const struct filter *filter = reading->export->filter;
    const litl_process_info_t *info = &process->info;
    const struct thread *thread = NULL;
    char killed[64];

    if (!info->signal && !*info->unseen)
        return;
    for (size_t i = process->threads.count; i-- > 0;)
        if (filter_wants_thread(filter, process->threads.items[i]))
            thread = process->threads.items[i];
    int64_t end = MAX(input_end_time(process), reading->export->origin);
    if (!thread || end < reading->selection.from ||
        reading->selection.from > reading->selection.last)
        return;
    reading->own = tracks_of_thread(&reading->tracks, thread);
    int64_t time =
        MAX(MIN(end, reading->selection.last), tracks_group(&reading->tracks, process)->last);
    for (const char *const *why = info->unseen; *why; why++)
        write_remark(reading, "litl incomplete trace", *why, time);
    snprintf(killed, sizeof killed, "killed by %s", gaps_signal_name(info->signal).text);
    if (info->signal && end <= reading->selection.last)
        write_remark(reading, killed, NULL, time);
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
            spans_rewind(&reading->tracks.threads.items[i]->spans);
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
        write_outcome(reading, processes[i]);
    for (size_t i = 0; i < reading->tracks.threads.count; i++)
        end_open_spans(reading, reading->tracks.threads.items[i]);
    tracks_close(&reading->tracks);
    gauges_rewind(&reading->gauges, true);
}

void timeline_export(struct export *export, struct items *items,
                     const struct timeline_format *format, void *writer)
{
    struct reading reading = {export, items,
                              .tracks = {export, items, .format = format, .writer = writer},
                              .window = {items, format->has_thread_counters}};
    struct input *input = export->input;
    VEC(struct process *) wanted = {0};

    input->wants_recorder_events = true;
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
    table_free(&reading.end_classes, free);
    tracks_free(&reading.tracks);
    merge_free(&reading.selection.merge);
    free(wanted.items);
}
