/* Which limit binds a process, and how near to theirs the peaks of a whole run came. */
#include "config.h"

#include "analysis/shortage/inquiry.h"

uint64_t node_key_of(const struct process *process)
{
    return hash_string(process->boot, process->info.host);
}

/* Slurm's request counts only where no cgroup enforces it, give or take its rounding. */
struct shared_limit shared_limit_of(const struct process *process)
{
    const struct memory_reading *reading = &memory_outcome_of(process)->before;
    struct memory_limits limits = process->limits ? *process->limits : (struct memory_limits){0};
    enum limit_kind kind = limits.node ? LIMIT_NODE : LIMIT_NONE;
    uint64_t bytes = limits.node, id = 0;

    /* It may have been moved, or its limit changed, since it started. */
    if (reading->cgroup_id && reading->limit) {
        limits.cgroup = reading->limit;
        limits.cgroup_id = reading->cgroup_id;
    }
    if (limits.cgroup) {
        kind = LIMIT_CGROUP;
        id = limits.cgroup_id;
        bytes = limits.cgroup;
    }
    if (limits.slurm && (!bytes || limits.slurm < bytes - bytes / 100)) {
        kind = LIMIT_SLURM;
        id = limits.slurm_job;
        bytes = limits.slurm;
    }
    return (struct shared_limit){kind, node_key_of(process) + (id * 8 + kind) * 0x9e3779b97f4a7c15u,
                                 bytes};
}

struct peaks {
    struct limit_use use;
    uint64_t sum, most;
};

/* The processes of a script take turns, so no sum counts for more than the job had at once. A
 * forked child shares its parent's pages, and only counts alone. */
bool shortage_nearest_peak(const struct heap_analysis *analysis, struct limit_use *nearest)
{
    const struct live_heap *job = &analysis->whole.live_heap;
    struct table all = {0};
    bool has_memory = true;

    *nearest = (struct limit_use){LIMIT_NONE};
    for (size_t i = 0; i < job->process_count; i++) {
        const struct process_heap *heap = &job->process_heaps[i];

        if (!heap->rank_total || !heap->process->limits)
            continue;
        struct shared_limit limit = shared_limit_of(heap->process);
        struct peaks *peaks = table_get(&all, limit.key);
        uint64_t peak = process_peak_resident(heap, analysis->whole.last);

        if (!peaks && (peaks = table_add(&all, limit.key, sizeof *peaks)))
            peaks->use = (struct limit_use){limit.kind, heap->process, .limit = limit.bytes};
        if (!(has_memory = peaks))
            break;
        peaks->sum += heap->process->has_parent ? 0 : peak;
        peaks->most = MAX(peaks->most, peak);
        peaks->use.process_count++;
        peaks->use.used = MAX(MIN(peaks->sum, job->peak_resident), peaks->most);
        if (limit.kind != LIMIT_SLURM)
            peaks->use.used = MIN(peaks->use.used, peaks->use.limit);
        peaks->use.share = share_of(peaks->use.used, peaks->use.limit);
        if (peaks->use.share > nearest->share || peaks->use.process == nearest->process)
            *nearest = peaks->use;
    }
    table_free(&all, free);
    return has_memory;
}
