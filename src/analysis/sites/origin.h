/* A call stack as a trace records it. */
#ifndef ANALYSIS_SITES_ORIGIN_H
#define ANALYSIS_SITES_ORIGIN_H

#include <stdint.h>

/* A flag beside those of events: the figures are a sum over many processes, none of which has the
 * most of anything. So it never stands for a site. */
#define ORIGIN_IS_SUM ((uint32_t)1 << 31)

struct origin {
    struct process *process;
    const char *type; /* of the blocks that it allocates; null if none was given */
    uint32_t stack, flags;
};

#endif
