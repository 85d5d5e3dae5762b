/* The end of launch_claim's hold on the output's name. */
#ifndef UTILS_LITL_RECORD_CLAIM_H
#define UTILS_LITL_RECORD_CLAIM_H

#include "utils/litl_record/launch.h"

/* Lets go of the name, and leaves the run's files as they are. Does nothing if launch_release or
 * launch_discard has done it. */
void launch_unclaim(const struct launch *launch);

/* Starts a thread with a small stack and no signals. Returns 0 or an errno value. */
int launch_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
