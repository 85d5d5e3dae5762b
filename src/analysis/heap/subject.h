/* The heap and the part of a trace that an analysis is about. */
#ifndef ANALYSIS_HEAP_SUBJECT_H
#define ANALYSIS_HEAP_SUBJECT_H

#include "analysis/common/incomplete.h"
#include "analysis/common/notes.h"
#include "analysis/filter/filter.h"

/* What to replay. All of it must outlive the replay. */
struct subject {
    struct trace_set *input;
    struct filter *filter;
    const char *heap;
    uint64_t short_life; /* 0 for the default */
};

/* The gaps that are known before any replay. Notes each, unless `notes` is null. */
unsigned subject_gaps(const struct subject *subject, struct notes *notes);

#endif
