/* How often each mark of a process has come, so that any occurrence can be found again later. */
#ifndef ANALYSIS_HEAP_MARK_COUNTS_H
#define ANALYSIS_HEAP_MARK_COUNTS_H

#include "analysis/heap/moment.h"

struct mark_count {
    const char *name;
    uint64_t begins, ends; /* an event that is no span counts as a begin */
};

/* A zeroed one is empty. */
struct mark_counts {
    VEC(struct mark_count) counts;
    struct table numbers; /* by the address of the name */
};

/* False when out of memory. */
bool mark_counts_add(struct mark_counts *marks, const litl_event_t *event);
void mark_counts_free(struct mark_counts *marks);

/* The occurrences of this mark among `count` names. */
uint64_t mark_counts_sum(const struct mark_count *counts, size_t count, const struct moment *mark);

#endif
