/* Names the filter that needs a full trace. */
#include "config.h"

#include "utils/common/summary_limits.h"

static bool is_given(const struct filter_set *set)
{
    return set->numbers.count || set->patterns.count;
}

static const char *find_obstacle(const struct trace_set *input, const struct filter *filter,
                                 bool is_of_heap)
{
    if (filter->from.is_set || filter->until.is_set)
        return filter->from.is_set ? "--from" : "--until";
    if (is_given(&filter->names) || filter->codes)
        return filter->codes ? "--names" : "--name";
    if (is_given(&filter->threads) && is_of_heap)
        return "choosing blocks by --thread";
    if (is_given(&filter->threads) && summary_has_joint_threads(input, filter))
        return "--thread, in a run where so many threads have ended,";
    return NULL;
}

int summary_check_request(struct trace_set *input, const struct filter *filter, const char *what,
                          bool is_of_heap)
{
    return totals_refuse(input, 0, what ? what : find_obstacle(input, filter, is_of_heap));
}
