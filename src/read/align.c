/* Chooses each process's correction: by its node's measurements, or else by the wall clock. */
#include "config.h"

#include "read/align.h"

#include "read/stream.h"

/* The tables hold processes. If one cannot grow, a process makes do with what it has itself. */
struct survey {
    struct table earliest; /* by node: its wall clock stands for the node's */
    struct table measured; /* by node, and by node and job: the one with the most points */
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

static void look_at(struct survey *survey, struct process *process)
{
    keep_best(&survey->earliest, node_of(process), process, starts_first);
    if (process->sync.count) {
        keep_best(&survey->measured, node_of(process), process, is_better_measured);
        keep_best(&survey->measured, node_in_job(process), process, is_better_measured);
    }
    if (!survey->leader || leads(process, survey->leader))
        survey->leader = process;
}

/* The clock that a process's own line leads to. */
struct base {
    uint64_t node;
    int64_t wall;
    const struct sync *sync; /* null if it is the process's own node, with no measurement */
};

static struct base base_of(const struct survey *survey, const struct process *process)
{
    const struct process *measured =
        table_get(&survey->measured, process->sync.count ? node_in_job(process) : node_of(process));
    const struct process *earliest = table_get(&survey->earliest, node_of(process));
    const struct sync *sync = measured ? &measured->sync : &process->sync;

    if (sync->count)
        return (struct base){sync->reference, sync->reference_wall, sync};
    if (!earliest)
        earliest = process;
    return (struct base){node_of(process), time_between(earliest->start, earliest->start_wall),
                         NULL};
}

static uint64_t bound_over_events(const struct process *process)
{
    int64_t first = INT64_MAX, last = INT64_MIN;

    for (size_t i = 0; i < process->threads.count; i++)
        for (const struct stream *at = process->threads.items[i]->streams; at; at = at->sibling) {
            first = MIN(first, at->earliest);
            last = MAX(last, at->latest);
        }
    if (first > last)
        first = last = process->line.first;
    return MAX(sync_error(&process->line, first), sync_error(&process->line, last));
}

static void align_process(const struct survey *survey, struct process *process, bool has_others)
{
    struct base own = base_of(survey, process), common = base_of(survey, survey->leader);
    litl_process_info_t *info = &process->info;

    if (own.sync && own.node != node_of(process))
        process->line = sync_fit(own.sync);
    if (own.node != common.node) {
        process->line.offset =
            time_between(time_between(own.wall, common.wall), process->line.offset);
        info->alignment = LITL_ALIGNED_WALL;
    } else if (own.sync) {
        info->alignment = own.sync->count == 2 ? LITL_ALIGNED_DRIFT : LITL_ALIGNED_OFFSET;
        info->clock_error = bound_over_events(process);
    } else if (has_others && !common.sync) {
        info->alignment = LITL_ALIGNED_WALL;
    }
    if (process->fork_time)
        info->fork_time = sync_time(&process->line, process->fork_time);
}

void align_input(struct input *input)
{
    struct survey survey = {0};

    if (input->aligned_count == input->processes.count)
        return;
    input->aligned_count = input->processes.count;
    for (size_t i = 0; i < input->processes.count; i++)
        if (input->processes.items[i]->has_start)
            look_at(&survey, input->processes.items[i]);
    for (size_t i = 0; i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];

        process->line = (struct sync_line){0};
        process->info.alignment = LITL_ALIGNED_NONE;
        process->info.clock_error = 0;
        if (process->has_start && survey.leader)
            align_process(&survey, process, survey.earliest.count > 1);
    }
    table_free(&survey.earliest, NULL);
    table_free(&survey.measured, NULL);
}
