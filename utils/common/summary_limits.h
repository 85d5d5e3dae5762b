/* Refuses what a summary cannot answer. */
#ifndef UTILS_COMMON_SUMMARY_LIMITS_H
#define UTILS_COMMON_SUMMARY_LIMITS_H

#include "analysis/filter/summary_scope.h"

/* Returns 0 unless the input has a summary. `what` is the part of the request that needs a full
 * trace, or null; this adds the filters that do, and a mix with full traces. A heap's totals are
 * not kept by thread. */
int summary_check_request(struct trace_set *input, const struct filter *filter, const char *what,
                          bool is_of_heap);

#endif
