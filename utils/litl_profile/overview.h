/* The overview of results that the caller has already, as the report does. */
#ifndef UTILS_LITL_PROFILE_OVERVIEW_H
#define UTILS_LITL_PROFILE_OVERVIEW_H

#include "utils/litl_profile/waits_view.h"

/* Its JSON has the first sentence as `finding`. The waits may be empty. */
void profile_put_overview(struct profile_query *query, const struct region_profile *profile,
                          struct waits *waits);

#endif
