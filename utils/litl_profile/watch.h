/* litl_profile watch. */
#ifndef UTILS_LITL_PROFILE_WATCH_H
#define UTILS_LITL_PROFILE_WATCH_H

#include "utils/litl_profile/options.h"

/* The input of the request's run is empty. Returns 0 or reports a failure. */
int profile_watch(struct profile_request *request);

#endif
