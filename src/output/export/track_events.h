/* Writes events on the tracks of the thread `tracks->own`, through the timeline's format. */
#ifndef OUTPUT_EXPORT_TRACK_EVENTS_H
#define OUTPUT_EXPORT_TRACK_EVENTS_H

#include <math.h>

#include "output/export/tracks.h"

/* Null when out of memory. */
ALWAYS_INLINE struct track *track_advance(struct tracks *tracks, uint32_t subtrack, int64_t time)
{
    struct track *track = tracks_get(tracks, tracks->own, subtrack);

    if (likely(track)) {
        track->last = time;
        track->group->last = MAX(track->group->last, time);
    }
    return track;
}

/* Counts what a format that keeps doubles loses. */
static inline void track_events_sample(struct tracks *tracks, struct group *group,
                                       struct track *track, const struct sample *sample)
{
    uint64_t *omitted = tracks->export->omitted;
    litl_value_t value = sample->value;
    uint64_t size = sample->type == LITL_FIELD_INT && value.i < 0 ? 0 - value.u : value.u;

    if (!tracks->format->has_exact_counters) {
        if (sample->type != LITL_FIELD_DOUBLE) {
            omitted[OMITTED_DIGITS] += size && size >> __builtin_ctzll(size) >> 53;
        } else if (!isfinite(value.d)) {
            omitted[OMITTED_VALUES]++;
            return;
        }
    }
    tracks->format->put_sample(tracks->writer, group, track, sample);
}

void track_events_pause(struct tracks *tracks, const struct item *item);

ALWAYS_INLINE void track_events_put(struct tracks *tracks, uint32_t subtrack,
                                    const struct item *item, litl_kind_t kind,
                                    const struct call_details *details)
{
    struct track *track = track_advance(tracks, subtrack, item->time);

    if (details && track)
        tracks->format->put_call(tracks->writer, track, item, kind, details);
    else if (likely(track))
        tracks->format->put_event(tracks->writer, track, item, kind);
}

/* `details` is null for the program's own events. */
ALWAYS_INLINE void track_events_place(struct tracks *tracks, const litl_event_t *event,
                                      struct call_details *details)
{
    struct items *items = &tracks->export->items;
    uint64_t *omitted = tracks->export->omitted;
    const struct placed_span *span;
    struct track *track;
    struct item item;

    items_make(items, event, &item);
    if (!details)
        omitted[OMITTED_STACKS] += event->stack != 0;
    else if (event->stack && event->kind <= LITL_KIND_BEGIN && !tracks->format->has_own_records)
        item = source_lines_add(&tracks->lines, event, item);
    if (event->kind == LITL_KIND_EVENT) {
        track_events_put(tracks, 0, &item, LITL_KIND_EVENT, details);
    } else if (event->kind == LITL_KIND_BEGIN &&
               (span = nesting_begin(&tracks->own->nesting, item.class))) {
        omitted[span->is_crossing ? OMITTED_NESTING : OMITTED_DEPTH] += span->subtrack > 0;
        track_events_put(tracks, span->subtrack, &item, LITL_KIND_BEGIN, details);
    } else if (event->kind == LITL_KIND_END &&
               (span = nesting_end(&tracks->own->nesting, item.class->name))) {
        if (tracks->format->merges_fields && (item.class->field_count || item.class->has_data))
            item.class = items_class_of_end(items, span->class, item.class);
        if (details && span->class->definition)
            details->definition = span->class->definition;
        track_events_put(tracks, span->subtrack, &item, LITL_KIND_END, details);
    } else if (event->kind == LITL_KIND_COUNTER && event->field_count == 1 &&
               event->fields->type <= LITL_FIELD_DOUBLE &&
               (track = track_advance(tracks, 0, item.time))) {
        omitted[OMITTED_FIELDS] += event->data_size > 0;
        track_events_sample(tracks, track->group, track,
                            &(struct sample){item.class->name, item.time, event->fields->type,
                                             *event->values,
                                             role_of(event->name) == ROLE_RESIDENT});
    } else if (event->kind == LITL_KIND_FLUSH) {
        track_events_pause(tracks, &item);
    } else {
        if (unlikely(event->kind == LITL_KIND_END)) {
            item.class = items_class_of_stray_end(items, event, &item);
            omitted[OMITTED_BEGINS]++;
        }
        track_events_put(tracks, 0, &item, LITL_KIND_EVENT, details);
    }
}

void track_events_write_call(struct tracks *tracks, const litl_event_t *event);

ALWAYS_INLINE void track_events_write(struct tracks *tracks, const litl_event_t *event)
{
    if (unlikely(event->flags & LITL_FROM_MODULE))
        track_events_write_call(tracks, event);
    else
        track_events_place(tracks, event, NULL);
}

/* These two choose the thread themselves, and take the times that the filter lets through. */

/* Says what is missing from a process, since a timeline is passed on without our notes. */
void track_events_outcome(struct tracks *tracks, const struct process *process, int64_t from,
                          int64_t last);

/* Ends the spans that are still open, in the output too if it needs that. */
void track_events_finish(struct tracks *tracks, struct thread_tracks *own, int64_t last);

#endif
