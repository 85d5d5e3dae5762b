/* A whole run in a fixed number of steps: its chart, its marks and its flame graphs. */
#ifndef ANALYSIS_HEAP_HISTORY_H
#define ANALYSIS_HEAP_HISTORY_H

#include "analysis/heap/heap_analysis.h"
#include "analysis/heap/marks.h"
#include "analysis/sites/flames.h"

#define HISTORY_STEPS 1000

struct heap_history {
    uint64_t heap[HISTORY_STEPS], resident[HISTORY_STEPS], mapped[HISTORY_STEPS];
    struct heap_marks marks;
    /* Not finished yet. There is a "mark" for each chosen one, in order; and a "step" for the
     * highest point of each stretch of steps, which ends at the time in `step_ends`. */
    struct flames flames;
    VEC(uint64_t) step_ends;
};

/* Replays the run into a zeroed history, and visits the moment. Returns 0 or reports a failure; out
 * of memory may also set `has_failed` in the calls. All workers call it together, and only worker 0
 * gets the marks and the flame graphs. */
int heap_history_find(struct heap_history *history, struct heap_analysis *analysis,
                      const struct moment *moment, struct calls *calls);
void heap_history_free(struct heap_history *history);

#endif
