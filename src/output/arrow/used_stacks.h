/* The stacks that the chosen processes' events have, and the names at their sites. A trace has a
 * stack for every caller too, which no row would lead to. */
#ifndef OUTPUT_ARROW_USED_STACKS_H
#define OUTPUT_ARROW_USED_STACKS_H

#include "analysis/sites/calls.h"
#include "output/arrow/reading.h"

struct used_stack {
    struct process *process;
    uint32_t id;
    const struct location *site; /* for the table's own use */
};

#define RECENT_STACKS 1024

/* A zeroed one is empty. */
struct used_stacks {
    VEC(struct used_stack) list; /* by process, and then by id */
    size_t first;                /* of the present process */
    struct table seen;
    uint32_t recent[RECENT_STACKS];
};

/* Takes a step, with the reading's cursor. False once it has them all. */
bool used_stacks_find(struct used_stacks *used, struct table_reading *reading);
void used_stacks_free(struct used_stacks *used);

/* Stacks are loaded and named between these. The second passes on any damage in them. */
void used_stacks_lock(struct table_reading *reading);
void used_stacks_unlock(struct table_reading *reading);

#endif
