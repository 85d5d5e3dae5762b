/* Writes what a timeline has besides the program's events: pauses, outcomes and missing ends. */
#include "config.h"

#include "output/export/track_events.h"

#include <stdio.h>

#include "read/gaps.h"

static void write_bare(struct tracks *tracks, struct track *track, const struct item_class *class,
                       litl_kind_t kind, int64_t time)
{
    litl_event_t bare = {.kind = kind, .name = class->name->text};
    struct item item = {.class = items_class(&tracks->export->items, &bare, NULL, 0, false),
                        .time = time};

    if (class->definition)
        tracks->format->put_call(
            tracks->writer, track, &item, kind,
            &(struct call_details){class->definition, .thread = tracks->own->thread});
    else
        tracks->format->put_event(tracks->writer, track, &item, kind);
}

void track_events_write_call(struct tracks *tracks, const litl_event_t *event)
{
    struct call_details details = {module_definition(event), .event = event};

    if (details.definition->tracer == TRACER_MPI)
        details.arrow = flows_take_arrow(tracks->flows, event, &details.ends_arrow);
    track_events_place(tracks, event, &details);
}

/* It is stamped at its end, and began after the thread's previous event. */
void track_events_pause(struct tracks *tracks, const struct item *item)
{
    struct track *track = tracks_get(tracks, tracks->own, 0);

    if (!track)
        return;
    int64_t start = time_between(
        (int64_t)MIN(item->values->u, (uint64_t)time_between(track->last, item->time)), item->time);
    if (tracks->format->pause) {
        tracks->format->pause(tracks->writer, track, start, item->time);
    } else {
        write_bare(tracks, track, item->class, LITL_KIND_BEGIN, start);
        write_bare(tracks, track, item->class, LITL_KIND_END, item->time);
    }
    track_advance(tracks, 0, item->time);
}

void track_events_finish(struct tracks *tracks, struct thread_tracks *own, int64_t last)
{
    const struct spans *spans = &own->nesting.spans;
    bool is_clipped = spans_innermost(spans) && trace_set_end_time(own->thread->process) > last;

    tracks->own = own;
    while (spans_innermost(spans)) {
        const struct label *name = spans_innermost(spans)->name;
        const struct placed_span *span = nesting_end(&own->nesting, name);
        struct track *track = !span        ? NULL
                              : is_clipped ? track_advance(tracks, span->subtrack, last + 1)
                                           : own->subtracks.items[span->subtrack];

        if (!track)
            return;
        tracks->export->omitted[is_clipped ? OMITTED_OUTSIDE : OMITTED_ENDS]++;
        if (is_clipped || tracks->format->closes_spans)
            write_bare(tracks, track, span->class, LITL_KIND_END, track->group->last);
    }
}

static void write_note(struct tracks *tracks, const char *name, const char *why, int64_t time)
{
    static const litl_field_t field = {"why", LITL_FIELD_STRING};

    track_events_write(
        tracks, &(litl_event_t){.time = time,
                                .kind = LITL_KIND_EVENT,
                                .name = items_own_label(&tracks->export->items, name, "")->text,
                                .field_count = why != NULL,
                                .fields = &field,
                                .values = &(litl_value_t){.s = why}});
}

void track_events_outcome(struct tracks *tracks, const struct process *process, int64_t from,
                          int64_t last)
{
    const struct filter *filter = tracks->export->filter;
    const litl_process_info_t *info = &process->info;
    const struct thread *thread = NULL;
    char killed[64];

    if (!info->signal && !*info->unseen)
        return;
    for (size_t i = process->threads.count; i-- > 0;)
        if (filter_wants_thread(filter, process->threads.items[i]))
            thread = process->threads.items[i];
    int64_t end = MAX(trace_set_end_time(process), tracks->export->origin);
    if (!thread || end < from || from > last || !(tracks->own = tracks_of_thread(tracks, thread)) ||
        export_must_stop(tracks->export))
        return;
    int64_t time = MAX(MIN(end, last), tracks_group(tracks, process)->last);
    for (const char *const *why = info->unseen; *why; why++)
        write_note(tracks, "litl incomplete trace", *why, time);
    snprintf(killed, sizeof killed, "killed by %s", gaps_signal_name(info->signal).text);
    if (info->signal && end <= last)
        write_note(tracks, killed, NULL, time);
}
