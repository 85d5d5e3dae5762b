/* How near a job was to its limits on memory, as alerts and as a part of the overview. */
#ifndef UTILS_LITL_HEAP_SHORTAGE_VIEW_H
#define UTILS_LITL_HEAP_SHORTAGE_VIEW_H

#include "analysis/shortage/shortage.h"
#include "utils/litl_heap/heap_command.h"

/* Without an incident, there is one only if the run's peak came near a limit. */
void shortage_add_alerts(const struct query *query, const struct shortage *shortage,
                         struct notes *alerts);

/* Nothing without an incident. */
void shortage_show(const struct query *query, const struct shortage *shortage, size_t rows);

/* "cgroup /job_7 on node12", and "+3.0 MiB/s over the last 2.000 s". Neither is escaped. */
struct phrase limit_phrase(const struct limit_use *use);
struct phrase trend_phrase(const struct trend *trend);

/* Whether its `time_left` is worth telling: a run says little of a hundred times its length. */
static inline bool shortage_foresees(const struct shortage *shortage, const struct limit_use *use)
{
    return use->time_left && use->time_left / 100 <= shortage->time;
}

#endif
