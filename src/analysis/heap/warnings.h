/* How far the figures of a finished analysis can be trusted. */
#ifndef ANALYSIS_HEAP_WARNINGS_H
#define ANALYSIS_HEAP_WARNINGS_H

#include "analysis/heap/heap_analysis.h"

struct warnings {
    unsigned gaps;
    uint64_t lost, sample_interval;
    size_t unfinished, running;
    size_t routine_deaths; /* among the unfinished */
    bool is_cut_short;
    bool has_lifetimes; /* the clocks tell how long a block has lived */
};

struct warnings analysis_warnings(const struct heap_analysis *analysis);

/* Whether every process came to its end, and whether no event can be missing. */
bool analysis_has_finished(const struct heap_analysis *analysis);
bool analysis_is_complete(const struct heap_analysis *analysis);

bool analysis_is_sampled(const struct heap_analysis *analysis);

/* A note on each thing in the trace that makes the figures less than exact. */
void analysis_note_warnings(const struct heap_analysis *analysis, struct notes *notes);

/* Notes on what may surprise in the totals of the moment. */
void analysis_note_moment(const struct heap_analysis *analysis, struct notes *notes);

/* Notes on the memory around the heap, for answers that show it. */
void analysis_note_outside(const struct heap_analysis *analysis, struct notes *notes,
                           const struct holdings *holdings);

#endif
