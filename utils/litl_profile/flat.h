/* Tables of regions, for flat and the overview. */
#ifndef UTILS_LITL_PROFILE_FLAT_H
#define UTILS_LITL_PROFILE_FLAT_H

#include "utils/litl_profile/profile_command.h"

/* The time of the threads that have spans, or the CPU time of the samples. */
uint64_t flat_total(const struct region_profile *profile, enum region_source source);

/* What was read: a line of text, or keys of JSON. */
void flat_describe_run(struct view *view, const struct region_profile *profile);

/* `regions` and `functions`. If `is_brief`, text has the main columns only. */
void flat_tables(struct profile_query *query, const struct region_profile *profile, bool is_brief);

/* JSON only: how a row's times spread over the ranks. */
void flat_put_spreads(struct view *view, const struct region_profile *profile,
                      const struct time_spread *inclusive, const struct time_spread *exclusive);

#endif
