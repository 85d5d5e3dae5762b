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
    uint64_t short_life; /* 0 for the default */

    /* What needs blocks, and is to be found by the threads and workers that have them. After the
     * first, a replay of several processes cannot go on. */
    bool wants_free_space, wants_leaks;
};

/* The gaps that are known before any replay. Notes each, unless `notes` is null. */
unsigned scope_gaps(const struct heap_scope *scope, struct notes *notes);

#endif
