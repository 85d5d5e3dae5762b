/* The resident bytes of a process's live blocks, taken out of the areas that they lie in. */
#ifndef ANALYSIS_RESIDENT_BLOCK_PAGES_H
#define ANALYSIS_RESIDENT_BLOCK_PAGES_H

#include "analysis/resident/areas.h"

struct stack_pages {
    uint64_t resident, overhead; /* of what its blocks asked for, and around that */
};

/* Gives them by stack total, to be freed; null when out of memory. What sampled blocks stand for is
 * taken out of the memory where such blocks would lie, as far as that goes. */
struct stack_pages *block_pages_take(struct areas *areas);

#endif
