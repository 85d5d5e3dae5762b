/* A process's time without what lies outside the filter's range, or within a pause. */
#ifndef ANALYSIS_REGIONS_COUNTED_TIME_H
#define ANALYSIS_REGIONS_COUNTED_TIME_H

#include "analysis/filter/filter.h"

enum time_edge_kind { EDGE_FROM, EDGE_PAUSE, EDGE_RESUME, EDGE_UNTIL };

struct time_edge {
    int64_t time;
    enum time_edge_kind kind;
};

/* A zeroed one is empty. Free its `items`. */
typedef VEC(struct time_edge) time_edges_t;

/* Replaces the edges with those of a process, in order. False when out of memory. */
bool time_edges_find(time_edges_t *edges, const struct process *process,
                     const struct selection *range);

/* For a caller that reads the process itself: adds an event's edge, if it is a pause or a
 * resumption. False when out of memory. */
bool time_edges_take(time_edges_t *edges, const litl_event_t *event);

/* Adds those of the events that a process has gained. False when out of memory. */
bool time_edges_extend(time_edges_t *edges, const struct process *process);

/* A clock that stands still while time does not count. Only differences of its readings mean
 * anything. Before reading it at a time, pass each edge up to that time. */
struct counted_clock {
    int64_t next_edge; /* INT64_MAX after the last */
    uint64_t mask, offset;
    const struct time_edge *edge, *end;
    bool has_started, is_paused, is_over;
};

struct counted_clock counted_clock_start(const time_edges_t *edges);

/* Passes the next edge, if it is not after `time`, and gives it. Else null. */
const struct time_edge *counted_clock_pass(struct counted_clock *clock, int64_t time);

ALWAYS_INLINE uint64_t counted_clock_read(const struct counted_clock *clock, int64_t time)
{
    return ((uint64_t)time & clock->mask) + clock->offset;
}

/* How much of a stretch of the filter's range is within pauses. */
uint64_t time_edges_paused(const time_edges_t *edges, int64_t start, int64_t end);

#endif
