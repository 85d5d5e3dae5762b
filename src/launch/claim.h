/* The end of launch_claim's hold on the output's name. */
#ifndef LAUNCH_CLAIM_H
#define LAUNCH_CLAIM_H

#include "launch/launch.h"

/* Lets go of the name, and leaves the run's files as they are. Does nothing if launch_release or
 * launch_discard has done it. */
void launch_unclaim(const struct launch *launch);

#endif
