/* A bounded choice of a run's marks: the program's own events and the begins of its spans. */
#ifndef ANALYSIS_HEAP_MARKS_H
#define ANALYSIS_HEAP_MARKS_H

#include "analysis/heap/replay.h"

struct heap_mark {
    const char *name;
    const struct process *process;
    int64_t time;
};

struct heap_marks {
    VEC(struct heap_mark) chosen; /* in order; at most 500 */
    uint64_t count;
};

/* Fills a zeroed one with those of the processes and the time that a replay covers, without moving
 * the replay. Running out of memory fails that. Free `chosen.items`. All workers call it together,
 * and all but worker 0 get only the times. */
void heap_marks_find(struct heap_marks *marks, struct replay *replay);

#endif
