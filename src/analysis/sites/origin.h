/* A call stack as a trace records it. */
#ifndef ANALYSIS_SITES_ORIGIN_H
#define ANALYSIS_SITES_ORIGIN_H

#include <stdint.h>

struct origin {
    struct process *process;
    const char *type; /* of the blocks that it allocates; null if none was given */
    uint32_t stack, flags;
};

#endif
