/* Writes events on the tracks of the thread `tracks->own`, through the timeline's format. */
#ifndef OUTPUT_EXPORT_TRACK_EVENTS_H
#define OUTPUT_EXPORT_TRACK_EVENTS_H

#include "output/export/tracks.h"

ALWAYS_INLINE struct track *track_advance(struct tracks *tracks, uint32_t subtrack, int64_t time)
{
    struct track *track = tracks_get(tracks, tracks->own, subtrack);

    track->last = time;
    track->group->last = MAX(track->group->last, time);
    return track;
}

void track_events_pause(struct tracks *tracks, const struct item *item);

ALWAYS_INLINE void track_events_write(struct tracks *tracks, const litl_event_t *event)
{
    const struct timeline_format *format = tracks->format;
    void *writer = tracks->writer;
    uint64_t *omitted = tracks->export->omitted;
    const struct placed_span *span;
    struct item item;

    items_make(tracks->items, event, &item);
    omitted[OMITTED_STACKS] += event->stack != 0;
    if (event->kind == LITL_KIND_EVENT) {
        format->instant(writer, track_advance(tracks, 0, item.time), &item);
    } else if (event->kind == LITL_KIND_BEGIN) {
        span = nesting_begin(&tracks->own->nesting, item.class);
        omitted[span->is_crossing ? OMITTED_NESTING : OMITTED_DEPTH] += span->subtrack > 0;
        format->begin(writer, track_advance(tracks, span->subtrack, item.time), &item);
    } else if (event->kind == LITL_KIND_END &&
               (span = nesting_end(&tracks->own->nesting, item.class->name))) {
        if (format->merges_fields && (item.class->field_count || item.class->has_data))
            item.class = items_class_of_end(tracks->items, span->class, item.class);
        format->end(writer, track_advance(tracks, span->subtrack, item.time), &item);
    } else if (event->kind == LITL_KIND_COUNTER && event->field_count == 1 &&
               event->fields->type <= LITL_FIELD_DOUBLE) {
        struct track *track = track_advance(tracks, 0, item.time);

        omitted[OMITTED_FIELDS] += event->data_size > 0;
        format->count(writer, track->group, track,
                      &(struct sample){item.class->name, item.time, event->fields->type,
                                       *event->values, role_of(event->name) == ROLE_RESIDENT});
    } else if (event->kind == LITL_KIND_FLUSH) {
        track_events_pause(tracks, &item);
    } else {
        if (unlikely(event->kind == LITL_KIND_END)) {
            item.class = items_class_of_stray_end(tracks->items, event, &item);
            omitted[OMITTED_BEGINS]++;
        }
        format->instant(writer, track_advance(tracks, 0, item.time), &item);
    }
}

/* These two choose the thread themselves, and take the times that the filter lets through. */

/* Says what is missing from a process, since a timeline is passed on without our notes. */
void track_events_outcome(struct tracks *tracks, const struct process *process, int64_t from,
                          int64_t last);

/* Ends the spans that are still open, in the output too if it needs that. */
void track_events_finish(struct tracks *tracks, struct thread_tracks *own, int64_t last);

#endif
