/* Says in a header which process writes the file, so that others can tell whether it still does
 * where flock is missing, or is local to each node. Safe in signal handlers. */
#ifndef FORMAT_OWNER_H
#define FORMAT_OWNER_H

#include "format/layout.h"

/* Fills in `owner`, `boot`, `pid_space` and `pid` for the calling process. */
void owner_sign(struct header *header);

enum owner_state {
    OWNER_GONE,
    OWNER_ALIVE,
    OWNER_OUT_OF_SIGHT, /* under this kernel, but in another container */
    OWNER_ELSEWHERE     /* on another node, or from before a reboot */
};

enum owner_state owner_look_up(const struct header *header);

#endif
