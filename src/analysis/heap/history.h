/* A whole run in a fixed number of steps: its chart, its marks and its flame graphs. */
#ifndef ANALYSIS_HEAP_HISTORY_H
#define ANALYSIS_HEAP_HISTORY_H

#include "analysis/heap/heap_analysis.h"
#include "analysis/sites/flames.h"

#define HISTORY_STEPS 1000

struct history_mark {
    const char *name;
    int64_t time;
};

struct heap_history {
    uint64_t heap[HISTORY_STEPS], resident[HISTORY_STEPS], mapped[HISTORY_STEPS];
    VEC(struct history_mark) marks; /* a bounded choice among `mark_count` */
    uint64_t mark_count;
    struct flames flames; /* not finished yet */
};

/* Replays the run into a zeroed history, and visits the moment. Returns 0 or reports a failure; out
 * of memory may also set `has_failed` in the calls. */
int heap_history_find(struct heap_history *history, struct heap_analysis *analysis,
                      const struct moment *moment, struct calls *calls);
void heap_history_free(struct heap_history *history);

#endif
