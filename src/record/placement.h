/* Where a thread runs, and where its buffer lies. Nothing here moves the thread or changes its
 * memory policy. All of it is safe in signal handlers. */
#ifndef RECORD_PLACEMENT_H
#define RECORD_PLACEMENT_H

#include "format/meta.h"

/* Processor n is bit n % 8 of byte n / 8. */
struct placement {
    uint8_t binding[MAX_PROCESSORS / 8], seen[MAX_PROCESSORS / 8];
};

/* Notes the calling thread's processor. True if it has not been seen there before. */
bool placement_look(struct placement *placement);

/* Looks at its binding too, and writes both as items of a thread chunk. */
uint8_t *placement_put(struct placement *placement, uint8_t *to);

/* The NUMA node of the calling thread's processor. */
unsigned placement_node(void);

/* Touches every page of a mapping, and has them lie on this node if the system allows. */
void placement_fill(void *start, size_t size, unsigned node);

#endif
