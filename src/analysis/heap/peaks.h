/* Finds the exact peaks of the job in a round. Sums for each slice of time rule most slices out.
 * The changes in the others are merged by time, and those slices are shared among all workers and
 * their threads. */
#ifndef ANALYSIS_HEAP_PEAKS_H
#define ANALYSIS_HEAP_PEAKS_H

#include "analysis/heap/round.h"

/* Null when out of memory. */
struct peak_search *peak_search_new(void);
void peak_search_free(struct peak_search *search);

/* Sum up a group's changes: the first empties its cells, and the second adds a process. */
void peaks_begin(struct rank_group *group);
void peaks_add(const struct round *round, struct rank_group *group, struct due *due);

/* Fills the group's `chosen`. False when out of memory. */
bool peaks_choose(const struct round *round, struct rank_group *group, const bool is_chosen[CELLS]);

/* Brings the job's levels and peaks to the end of the round. All workers call it together. */
void peaks_find(struct round *round);

/* The first change to take a level to its highest. An end never does. */
struct summit {
    uint64_t bytes;
    struct change_ref ref;
};

/* Each process's changes must be together, and in their order. `spare` has room for as many. */
void changes_sort(struct change_ref *refs, struct change_ref *spare, size_t count);
struct summit changes_climb(uint64_t level, const struct change_ref *refs, size_t count);

/* Makes it the level's peak, if it is higher. */
void level_take_summit(struct level *level, const struct round *round, const struct summit *summit);

#endif
