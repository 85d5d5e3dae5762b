/* The steps in which one part of a timeline is read, for timeline_parts.c to put in order. */
#ifndef OUTPUT_EXPORT_TIMELINE_READING_H
#define OUTPUT_EXPORT_TIMELINE_READING_H

#include "output/export/gauges.h"
#include "output/export/timeline.h"
#include "output/export/tracks.h"
#include "output/export/window.h"

/* A process, or all of them if they need one order. */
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

/* What the first reading is for. */
struct timeline_needs {
    bool has_heaps, is_read_twice;
};

struct timeline_needs timeline_find_needs(const struct filter *filter,
                                          struct process *const *processes, size_t count);

/* Comes first, and again whenever another export is to go on with it. */
void timeline_use_export(struct timeline *timeline, struct export *export);

/* Comes before timeline_write, even if there is no need. */
void timeline_read_first(struct timeline *timeline, struct timeline_needs needs);

/* Takes over the next process, and what its first reading found, which is no heap or window. */
void timeline_join(struct timeline *joined, struct timeline *next);

/* Frees one from malloc, or none, and leaves the pointer null. */
void timeline_close(struct timeline **timeline);

#endif
