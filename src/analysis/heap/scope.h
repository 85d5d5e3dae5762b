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
};

/* The gaps that are known before any replay. Notes each, unless `notes` is null. */
unsigned scope_gaps(const struct heap_scope *scope, struct notes *notes);

#endif
