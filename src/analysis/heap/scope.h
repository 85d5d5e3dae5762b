/* The heap and the part of a trace that an analysis is about. */
#ifndef ANALYSIS_HEAP_SCOPE_H
#define ANALYSIS_HEAP_SCOPE_H

#include "analysis/common/incomplete.h"
#include "analysis/common/notes.h"
#include "analysis/filter/filter.h"

/* What to replay. All of it must outlive the replay. */
struct heap_scope {
    struct trace_set *input;
    struct filter *filter;
    const char *heap;
    uint64_t short_life;  /* 0 for the default */
    bool counts_runtimes; /* what they keep on purpose has leaked too */

    /* What needs blocks, and is to be found by the threads and workers that have them. After the
     * first, a replay of several processes cannot go on. */
    bool wants_free_space, wants_leaks;
    size_t detailed_ranks; /* how many of those with the highest peaks heap_rank_sites must know */
    bool skips_histograms; /* of sizes and lifetimes: nobody is going to read them */

    /* If set, other work has borrowed threads from the input's `jobs`. This returns those that are
     * done, and gives how many are not. */
    unsigned (*return_threads)(void *borrower);
    void *borrower;
};

/* The input's `jobs`, with those that are yet to be returned. */
static inline unsigned scope_reclaim_jobs(const struct heap_scope *scope)
{
    unsigned borrowed = scope->return_threads ? scope->return_threads(scope->borrower) : 0;

    return MAX(scope->input->jobs, 1) + borrowed;
}

/* The gaps that are known before any replay. Notes each, unless `notes` is null. */
unsigned scope_gaps(const struct heap_scope *scope, struct notes *notes);

#endif
