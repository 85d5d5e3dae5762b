/* Chooses the processes of a cut, has threads plan them, and writes them in order. */
#include "config.h"

#include "archive/cut.h"

#include <errno.h>

#include "archive/archive.h"
#include "base/parallel.h"
#include "read/set_end.h"
#include "read/totals_reader.h"

struct member {
    struct process *process;
    bool is_kept;
    VEC(int64_t) forks;
    struct cut *cut;
};

struct cutting {
    struct trace_set *input;
    const struct archive_cut *request;
    struct member *members;
    size_t count;
    unsigned jobs_each;
    bool has_events;
    struct archive_target *target;
};

/* A process that stands for its rank stays, or readers would report the rank as missing. */
static bool meets_window(const struct process *process, const struct cut_filter *filter,
                         bool is_first_of_rank)
{
    int64_t start =
        process->earliest == INT64_MAX ? INT64_MAX : sync_time(&process->line, process->earliest);

    if (process->info.kept_from > filter->last || process->info.kept_until <= filter->from)
        return false;
    if (process->has_start)
        start = MIN(start, sync_time(&process->raw_line, process->start));
    return process->sync.world_size || is_first_of_rank ||
           ((start <= filter->last || start == INT64_MAX) &&
            (process->legacy || set_end_last_known(process) >= filter->from));
}

static bool is_wanted(const struct cutting *cutting, const struct process *process)
{
    return cutting->request->wants_process(cutting->request->filter.context, process);
}

static bool has_wanted_thread(const struct process *process, const struct cut_filter *filter)
{
    VEC_FOR_EACH (thread, &process->threads)
        if (filter->wants_thread(filter->context, thread))
            return true;
    return false;
}

/* A forked child's snapshot has the blocks that it inherited. */
static bool keep_ancestors(struct cutting *cutting, const struct process *child)
{
    for (const struct process *parent;
         (parent = (const struct process *)child->info.parent) && is_wanted(cutting, parent);
         child = parent) {
        struct member *member = &cutting->members[parent->index];

        member->is_kept = true;
        if (!vec_push(&member->forks, child->info.fork_time))
            return false;
    }
    return true;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int choose_members(struct cutting *cutting)
{
    struct trace_set *input = cutting->input;
    const struct cut_filter *filter = &cutting->request->filter;
    bool has_any = false;

    VEC_FOR_EACH (process, &input->processes) {
        bool is_first_of_rank =
            process->info.rank >= 0 &&
            (!process->index ||
             input->processes.items[process->index - 1]->info.rank != process->info.rank);

        cutting->members[process->index].process = process;
        if (!is_wanted(cutting, process) ||
            (filter->wants_thread && !has_wanted_thread(process, filter)))
            continue;
        if (process->kept.is_summary)
            return totals_refuse(input, process->index, "cutting");
        has_any = true;
        if (!meets_window(process, filter, is_first_of_rank))
            continue;
        cutting->members[process->index].is_kept = true;
        if (process->snapshot_chunks.count && !filter->wants_thread && !filter->wants_name &&
            !keep_ancestors(cutting, process))
            return report_no_memory(&input->report);
    }
    for (size_t i = 0; i < input->processes.count; i++) {
        struct member member = cutting->members[i];

        vec_sort(&member.forks, compare_times);
        cutting->members[i] = (struct member){0};
        if (member.is_kept)
            cutting->members[cutting->count++] = member;
    }
    if (!has_any)
        return report_failure(
            &input->report, ENOENT, "no %s passes%s", filter->wants_thread ? "thread" : "process",
            report_hint(&input->report, filter->wants_thread ? HINT_NO_THREAD : HINT_NO_PROCESS));
    return cutting->count
               ? 0
               : report_failure(&input->report, ENOENT, "the traces have nothing from that time");
}

static int plan_topologies(struct cutting *cutting)
{
    struct archive_entry *entries = calloc(cutting->count + 1, sizeof *entries);

    for (size_t i = 0; entries && i < cutting->count; i++)
        entries[i] = archive_entry_of(cutting->members[i].process);
    bool has_memory = entries && archive_plan(entries, cutting->count);
    for (size_t i = 0; has_memory && i < cutting->count; i++)
        cutting->members[i].process->stores_topology = entries[i].topology;
    free(entries);
    return has_memory ? 0 : report_no_memory(&cutting->input->report);
}

static int plan_member(void *context, size_t task, unsigned thread, struct report *report)
{
    struct cutting *cutting = context;
    struct member *member = &cutting->members[task];
    struct cut_request request = {member->process, &cutting->request->filter, cutting->jobs_each,
                                  member->forks.items, .fork_count = member->forks.count};

    (void)thread;
    return cut_plan(&member->cut, &request, report);
}

static int write_at_end(void *context, uint64_t offset, const void *data, size_t size)
{
    const struct archive_target *target = context;

    return target->write(target->context, target->end + offset, data, size);
}

static int write_member(void *context, size_t task, struct report *report)
{
    struct cutting *cutting = context;
    struct member *member = &cutting->members[task];
    const struct table *sites;
    uint64_t size = 0;

    report_progress(report, "cutting", task, cutting->count);
    int result = cut_find_sites(member->cut, &sites);
    if (!result && sites->count && cutting->request->name_sites)
        result = cutting->request->name_sites(member->process, sites);
    if (!result)
        result = cut_write(member->cut, write_at_end, cutting->target, &size);
    cutting->target->end += size;
    cutting->has_events |= cut_has_events(member->cut);
    cut_free(member->cut);
    member->cut = NULL;
    return result;
}

/* Threads take whole processes, unless one of those is more than a fair share. */
static int write_members(void *context, struct archive_target *target, uint64_t *count)
{
    struct cutting *cutting = context;
    unsigned jobs = MAX(cutting->input->jobs, 1);
    uint64_t total = 0, largest = 0;

    for (size_t i = 0; i < cutting->count; i++) {
        total += cutting->members[i].process->size;
        largest = MAX(largest, cutting->members[i].process->size);
    }
    cutting->jobs_each = largest > total / jobs / 3 ? jobs : 1;
    cutting->target = target;
    *count = cutting->count;
    int result =
        parallel_run(&(struct parallel){jobs / cutting->jobs_each, cutting->count, cutting,
                                        plan_member, write_member, .window = (size_t)2 * jobs},
                     &cutting->input->report);
    /* A mistyped name must not give an empty trace to send off. */
    return !result && !cutting->has_events && cutting->request->filter.wants_name
               ? report_failure(&cutting->input->report, ENOENT, "no event passes the filters")
               : result;
}

int archive_cut(struct trace_set *input, const struct archive_cut *request, const char *output)
{
    struct cutting cutting = {input, request,
                              .members = calloc(input->processes.count + 1, sizeof(struct member))};
    int result = cutting.members ? choose_members(&cutting) : report_no_memory(&input->report);

    if (!result && !(result = plan_topologies(&cutting)))
        result = archive_create(input, output, write_members, &cutting);
    for (size_t i = 0; cutting.members && i < input->processes.count; i++) {
        cut_free(cutting.members[i].cut);
        free(cutting.members[i].forks.items);
    }
    free(cutting.members);
    return result;
}
