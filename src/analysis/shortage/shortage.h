/* How near a job was to its limits on memory when it died, who held the memory, and who was
 * growing. Times are nanoseconds from the start of the trace. */
#ifndef ANALYSIS_SHORTAGE_SHORTAGE_H
#define ANALYSIS_SHORTAGE_SHORTAGE_H

#include "analysis/heap/heap_analysis.h"
#include "analysis/resident/account.h"
#include "analysis/shortage/trend.h"

#define SHORTAGE_NEAR 900000 /* millionths of a limit */

/* The last two are of one process, and count what it has mapped. */
enum limit_kind {
    LIMIT_NONE,
    LIMIT_NODE,
    LIMIT_CGROUP,
    LIMIT_SLURM,
    LIMIT_ADDRESS_SPACE,
    LIMIT_DATA
};

/* One limit, with the processes that share it. LIMIT_NONE is a node whose limits are not known. */
struct limit_use {
    enum limit_kind kind;
    const struct process *process; /* the first of them */
    size_t process_count;
    uint64_t limit, used, share;
    uint64_t refused;   /* the request that it did not allow; `share` includes it */
    uint64_t traced;    /* the sum of their resident memory; for the last kinds, of their heaps */
    uint64_t allocated; /* of their heaps and mappings, where that is more than is resident */
    bool has_estimate;  /* in `traced`; see struct holder */
    bool is_measured;   /* `used` and the next two rest on the kernel's figures */
    uint64_t shared, cache; /* as in struct memory_reading */
    uint64_t oom_kills;
    struct trend trend;
    unsigned full_at;   /* as in struct trend_scope */
    uint64_t time_left; /* until steady growth reaches the limit; 0 if it does not */
    bool is_focus;      /* the verdict and the sites are about this one */
};

/* A rank with its children, a process that has no rank, or a site. */
struct holder {
    const struct process *process; /* a rank's largest; null for a site */
    const struct location *site;
    uint64_t resident, live; /* a site has only the second */
    bool is_estimate;        /* of `resident`: it had touched more by its end */
    bool is_lower_bound;     /* likewise: it may have touched more since its last reading */
    bool is_in_focus;
    struct trend trend;
    size_t growth_place; /* among those that are growing, from 1 for the fastest; else 0 */
};
typedef VEC(struct holder) holders_t;

struct shortage {
    enum incident {
        INCIDENT_NONE, /* the rest is then empty */
        INCIDENT_KILLED,
        INCIDENT_CUT_OFF, /* traces stop, and nobody was left to say why */
        INCIDENT_REFUSED,
        INCIDENT_RUNNING
    } incident;
    const struct process *process; /* that it befell; null for INCIDENT_RUNNING */
    uint64_t time;
    uint64_t refused; /* bytes */

    enum verdict {
        VERDICT_UNKNOWN,    /* the limits were not recorded */
        VERDICT_PARTIAL,    /* the filter hides processes that share the limit */
        VERDICT_FAR,        /* from the limit */
        VERDICT_POSSIBLE,   /* it may have reached the limit after its last reading */
        VERDICT_NEAR,       /* and no more is known */
        VERDICT_ULIMIT,     /* the request would have passed the process's own limit */
        VERDICT_OOM_NEARBY, /* the kernel killed some process of the cgroup */
        VERDICT_OOM         /* it killed this one */
    } verdict;
    bool is_not_oom; /* the kernel's count shows that it did not kill the process */

    VEC(struct limit_use) limits; /* the nearest first */
    const struct limit_use *focus;
    size_t near_count;
    holders_t ranks; /* those under the focus first, then the largest */
    holders_t sites; /* under the focus, the largest first */
    uint64_t live;   /* of all those sites */

    /* These two are set only if memory is suspect, and the focus limits resident memory. */
    struct resident_line account; /* of the first rank's largest process */
    enum bulk {
        BULK_IN_SITES,
        BULK_IN_PROCESSES, /* but not in live blocks */
        BULK_ELSEWHERE
    } bulk; /* where most of the focus's memory was */

    bool is_overwritten; /* a ring lacks that time, so figures are of its start */
    bool has_late_sites; /* a summary has them only at its end and its peak, with no trend */
};

/* Whether memory may have to do with the incident. */
static inline bool shortage_is_suspect(const struct shortage *shortage)
{
    return shortage->verdict >= VERDICT_POSSIBLE;
}

/* Fills a zeroed result from an analysis that is finished, by replaying the run again up to the
 * incident. Without one it reads nothing. All workers call it together, and worker 0 gets the
 * result. Returns 0 or reports a failure; free the result in either case. */
int shortage_find(struct shortage *shortage, struct heap_analysis *analysis, struct calls *calls);
void shortage_free(struct shortage *shortage);

/* Whether shortage_find may have a replay to do. */
bool shortage_is_possible(const struct heap_scope *scope);

/* The limit that the run's resident peaks came nearest to; LIMIT_NONE if none is known. Only
 * `kind`, `process`, `process_count`, `limit`, `used` and `share` are set. `used` is an upper bound
 * if there are several processes. False when out of memory. */
bool shortage_nearest_peak(const struct heap_analysis *analysis, struct limit_use *nearest);

#endif
