/* How far the figures of a finished analysis can be trusted. */
#ifndef ANALYSIS_HEAP_WARNINGS_H
#define ANALYSIS_HEAP_WARNINGS_H

#include "analysis/heap/heap_analysis.h"

struct warnings {
    unsigned gaps;
    uint64_t lost, sample_interval;
    size_t unfinished, running;
    size_t routine_deaths;           /* among the unfinished */
    bool is_cut_short, has_finished; /* the second: every process came to its end */
    bool is_filtered;
    bool goes_on; /* after the end of the trace, which is cut short for that reason */
    bool is_attached, lacks_blocks; /* the second: see process_lacks_blocks */
    struct counts counts;
    bool has_lifetimes; /* the clocks tell how long a block has lived */
};

struct warnings analysis_warnings(const struct heap_analysis *analysis);

static inline bool warnings_have_blocks(const struct warnings *warnings)
{
    return warnings->counts.allocated.blocks || warnings->counts.older.blocks;
}

/* Each process counts at its own mark or end, and those are not at one time. */
bool analysis_sum_exceeds_peak(const struct heap_analysis *analysis);

/* A note on each thing in the trace that makes the figures less than exact. */
void analysis_note_warnings(const struct heap_analysis *analysis, struct notes *notes);

#endif
