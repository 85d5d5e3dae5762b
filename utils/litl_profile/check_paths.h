/* The call paths inside a region, for a check that its time has failed. */
#ifndef UTILS_LITL_PROFILE_CHECK_PATHS_H
#define UTILS_LITL_PROFILE_CHECK_PATHS_H

#include "utils/litl_profile/profile_command.h"

/* A region of a profile that has its paths; or with a null one, the whole run. */
struct timed {
    const struct region_profile *profile;
    const struct region *region;
    enum region_source source;
};

/* Writes the paths that grew, or else the longest. `before` has no profile without a baseline. */
void check_put_paths(const struct profile_query *query, struct timed now, struct timed before,
                     bool is_growth);

#endif
