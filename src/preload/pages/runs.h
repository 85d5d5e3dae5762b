/* A bounded list of runs of resident pages. When it is full, neighbours are joined into runs with
 * holes, the smallest first. That keeps the count of pages, and blurs only where they are. */
#ifndef PRELOAD_PAGES_RUNS_H
#define PRELOAD_PAGES_RUNS_H

#include "format/page_samples.h"

#pragma GCC visibility push(hidden)

/* In pages. */
struct resident_run {
    uint64_t first, count, resident;
    uint64_t doubtful; /* of those, the ones that the kernel may not count */
    bool is_huge;
    bool is_first; /* of its mapping */
};

/* Set the first two members, with room for at least 8, and zero the rest. */
struct run_list {
    struct resident_run *items;
    size_t room, count;
    uint64_t grain; /* the longest that joining has made a run */
    bool is_opening;
};

/* The runs that follow are of another mapping, and are joined to earlier ones only if they must. */
void runs_open_mapping(struct run_list *runs);

/* They must come by address. What does not is left out. */
void runs_add(struct run_list *runs, struct resident_run run);

/* Takes doubtful pages out of the runs from page `first` on, evenly, until they have `resident`.
 * The others stay: they have come since that count. */
void runs_settle(struct run_list *runs, uint64_t first, uint64_t resident);

uint64_t runs_total(const struct run_list *runs);

/* The share of `amount` that goes with `part` of `whole`. It never falls as `part` grows. */
uint64_t runs_share(uint64_t amount, uint64_t part, uint64_t whole);

#pragma GCC visibility pop

#endif
