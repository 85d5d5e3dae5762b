/* Chooses each process's correction: by its node's measurements, or else by the wall clock. */
#include "config.h"

#include "read/align.h"

#include <stdlib.h>

#include "read/jobs.h"

/* The tables hold processes. If one cannot grow, a process makes do with what it has itself. */
struct node_clocks {
    struct table earliest; /* by node: its wall clock stands for the node's */
    struct table measured; /* by node, and by node and job: the one with the most points */
    struct table pairs;    /* by node and timing method: struct sync, not processes */
    const struct process *leader;
};

static uint64_t node_of(const struct process *process)
{
    return sync_node(process->info.host, process->boot);
}

static uint64_t node_in_job(const struct process *process)
{
    return node_of(process) * 0x9e3779b97f4a7c15u + process->sync.job;
}

/* An order that does not depend on that of the files. */
static bool starts_first(const struct process *a, const struct process *b)
{
    if (a->start_wall != b->start_wall)
        return a->start_wall < b->start_wall;
    return memcmp(a->header.id, b->header.id, FORMAT_ID_SIZE) < 0;
}

static bool is_better_measured(const struct process *a, const struct process *b)
{
    if (a->sync.count != b->sync.count)
        return a->sync.count > b->sync.count;
    if (a->sync.points[1].local != b->sync.points[1].local)
        return a->sync.points[1].local > b->sync.points[1].local;
    return starts_first(a, b);
}

static bool leads(const struct process *a, const struct process *b)
{
    if (!a->sync.count != !b->sync.count)
        return a->sync.count;
    if (a->info.rank != b->info.rank)
        return (uint64_t)a->info.rank < (uint64_t)b->info.rank;
    return starts_first(a, b);
}

static void keep_best(struct table *table, uint64_t key, struct process *process,
                      bool (*is_better)(const struct process *, const struct process *))
{
    const struct process *best = table_get(table, key);

    if (!best || is_better(process, best))
        table_put(table, key, process);
}

static uint64_t node_and_method(const struct process *process)
{
    return node_of(process) * 0x9e3779b97f4a7c15u + process->clock_pairs.reference;
}

/* Processes that share a clock must share its correction, or their events would change order. */
static void pool_pairs(struct node_clocks *clocks, const struct process *process)
{
    struct sync *pairs = table_get(&clocks->pairs, node_and_method(process));

    if (!pairs)
        pairs = table_add(&clocks->pairs, node_and_method(process), sizeof *pairs);
    for (size_t i = 0; pairs && i < process->clock_pairs.count; i++)
        sync_add_point(pairs, &process->clock_pairs.points[i]);
}

static void add_process(struct node_clocks *clocks, struct process *process)
{
    keep_best(&clocks->earliest, node_of(process), process, starts_first);
    if (process->clock_pairs.count)
        pool_pairs(clocks, process);
    if (process->sync.count) {
        keep_best(&clocks->measured, node_of(process), process, is_better_measured);
        keep_best(&clocks->measured, node_in_job(process), process, is_better_measured);
    }
    if (!clocks->leader || leads(process, clocks->leader))
        clocks->leader = process;
}

/* The clock that a process's own line leads to. */
struct base {
    uint64_t node;
    int64_t wall;
    const struct sync *sync; /* null if it is the process's own node, with no measurement */
};

static struct base base_of(const struct node_clocks *clocks, const struct process *process)
{
    const struct process *measured =
        table_get(&clocks->measured, process->sync.count ? node_in_job(process) : node_of(process));
    const struct process *earliest = table_get(&clocks->earliest, node_of(process));
    const struct sync *sync = measured ? &measured->sync : &process->sync;

    if (sync->count)
        return (struct base){sync->reference, sync->reference_wall, sync};
    if (!earliest)
        earliest = process;
    return (struct base){node_of(process), time_between(earliest->start, earliest->start_wall),
                         NULL};
}

/* From the clock of a process's timing method to its node's CLOCK_MONOTONIC_RAW, or back. The wall
 * clocks give only an offset; then NTP's correction of the rate is better left in. */
static struct sync_line method_line(const struct node_clocks *clocks, const struct process *process,
                                    bool has_rate, bool is_back)
{
    if (!process->clock_pairs.count)
        return (struct sync_line){0};
    const struct sync *pooled = table_get(&clocks->pairs, node_and_method(process));
    struct sync pairs = pooled ? *pooled : process->clock_pairs;

    pairs.count = has_rate ? pairs.count : 1;
    for (struct sync_point *at = pairs.points; is_back && at < pairs.points + 2; at++)
        *at = (struct sync_point){at->reference, at->local, at->error};
    return sync_fit(&pairs);
}

/* An event's time passes through these in turn. */
enum { TO_RAW, TO_COMMON_NODE, TO_COMMON_METHOD, STAGES };

static uint64_t bound_at(const struct sync_line stages[STAGES], int64_t time)
{
    uint64_t bound = 0;

    for (int i = 0; i < STAGES; time = sync_time(&stages[i++], time))
        bound += sync_error(&stages[i], time);
    return bound;
}

static uint64_t bound_over_events(const struct process *process,
                                  const struct sync_line stages[STAGES])
{
    if (process->earliest > process->latest)
        return bound_at(stages, process->line.first);
    return MAX(bound_at(stages, process->earliest), bound_at(stages, process->latest));
}

/* The common clock is that of the leader's method, so that its own times stay as they are. */
static void align_process(const struct node_clocks *clocks, struct process *process,
                          bool has_others)
{
    const struct process *leader = clocks->leader;
    struct base own = base_of(clocks, process), common = base_of(clocks, leader);
    litl_process_info_t *info = &process->info;
    struct sync_line stages[STAGES] = {0}, *between = &stages[TO_COMMON_NODE];

    if (own.sync && own.node != node_of(process))
        *between = sync_fit(own.sync);
    if (own.node != common.node) {
        between->offset = time_between(time_between(own.wall, common.wall), between->offset);
        info->alignment = LITL_ALIGNED_WALL;
    } else if (own.sync) {
        info->alignment = own.sync->count == 2 ? LITL_ALIGNED_DRIFT : LITL_ALIGNED_OFFSET;
    } else if (has_others && !common.sync) {
        info->alignment = LITL_ALIGNED_WALL;
    }
    bool is_by_wall = own.node != common.node;
    stages[TO_RAW] = method_line(clocks, process, !is_by_wall, false);
    stages[TO_COMMON_METHOD] = method_line(clocks, leader, !is_by_wall, true);
    process->raw_line = sync_join(between, &stages[TO_COMMON_METHOD]);

    bool has_same_method = process->clock_pairs.count && leader->clock_pairs.count &&
                           process->clock_pairs.reference == leader->clock_pairs.reference;
    if (has_same_method && (node_of(process) == node_of(leader) ||
                            (is_by_wall && process->clock_pairs.reference == SYNC_REALTIME)))
        memset(stages, 0, sizeof stages);
    else
        process->line = sync_join(&stages[TO_RAW], &process->raw_line);
    if (own.sync && !is_by_wall)
        info->clock_error = bound_over_events(process, stages);
    if (process->fork_time)
        info->fork_time = sync_time(&process->raw_line, process->fork_time);
}

void align_input(struct trace_set *input)
{
    struct node_clocks clocks = {0};

    if (input->aligned_count == input->processes.count)
        return;
    input->aligned_count = input->processes.count;
    input->knows_end = false;
    jobs_settle_ranks(input);
    VEC_FOR_EACH (process, &input->processes)
        if (process->has_start)
            add_process(&clocks, process);
    VEC_FOR_EACH (process, &input->processes) {
        process->line = process->raw_line = (struct sync_line){0};
        process->info.alignment = LITL_ALIGNED_NONE;
        process->info.clock_error = 0;
        if (process->has_start && clocks.leader)
            align_process(&clocks, process, clocks.earliest.count > 1);
        if (process->kept.has_from)
            process->info.kept_from = sync_time(&process->line, process->kept.from);
        if (process->kept.has_until)
            process->info.kept_until = sync_time(&process->line, process->kept.until);
    }
    table_free(&clocks.earliest, NULL);
    table_free(&clocks.measured, NULL);
    table_free(&clocks.pairs, free);
}
