/* Ids for processes and threads that no two share. Those of Linux repeat from host to host and
 * across exec, and viewers take equal ids for one process. */
#ifndef OUTPUT_EXPORT_VIEWER_IDS_H
#define OUTPUT_EXPORT_VIEWER_IDS_H

#include "analysis/filter/filter.h"

/* Holds only those that differ from their own. A zeroed one is empty. */
struct viewer_ids {
    struct table changed; /* by the address of a process or a thread */
};

/* Gives one to each that passes the filter. False when out of memory. */
bool viewer_ids_assign(struct viewer_ids *ids, const struct trace_set *input,
                       const struct filter *filter);

/* `own` is the pid or the tid of `owner`, a process or a thread. */
static inline uint32_t viewer_id(const struct viewer_ids *ids, const void *owner, uint64_t own)
{
    const void *changed = table_get(&ids->changed, (uintptr_t)owner);

    return (uint32_t)(changed ? (uintptr_t)changed : own);
}

#endif
