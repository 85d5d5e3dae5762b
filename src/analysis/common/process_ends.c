/* Goes through the processes from the last to end, so that each job's end is met first. */
#include "config.h"

#include "analysis/common/process_ends.h"

#include "analysis/common/arrays.h"
#include "read/set_end.h"

struct timed_process {
    int64_t end;
    const struct process *process;
};

static int compare_latest_first(const void *a, const void *b)
{
    const struct timed_process *first = a, *second = b;

    return first->end != second->end ? COMPARE(second->end, first->end)
                                     : COMPARE(second->process->index, first->process->index);
}

/* The images of one process share an owner, and exec leaves all but the last unfinished. */
static bool settle_ends(struct process_end *ends, const struct timed_process *sorted, size_t count)
{
    struct table last_images = {0}, last_of_jobs = {0};
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < count; i++) {
        const struct process *process = sorted[i].process;
        struct process_end *end = &ends[process->index];
        uint64_t owner = process->header.owner;
        bool is_launched = process->job && strncmp(process->job, "array=", 6) != 0;
        uintptr_t name = (uintptr_t)(is_launched ? process->job : process->run); /* interned */
        const struct process_end *last = table_get(&last_of_jobs, name);
        bool is_unfinished =
            process->info.ending == LITL_ENDING_UNFINISHED && !process->kept.has_until;

        end->is_replaced = is_unfinished && owner && table_get(&last_images, owner);
        end->is_missing = is_unfinished && !end->is_replaced && !process->outcome.end_time;
        /* Without roles, the recorder is one that noted no ends at all. */
        end->time =
            end->is_missing && last && name && process->has_roles ? last->time : sorted[i].end;
        has_memory =
            table_put(&last_images, owner, end) && (last || table_put(&last_of_jobs, name, end));
    }
    table_free(&last_images, NULL);
    table_free(&last_of_jobs, NULL);
    return has_memory;
}

struct process_end *process_ends_find(const struct trace_set *set)
{
    size_t count = set->processes.count;
    struct process_end *ends = array_alloc(count, sizeof *ends);
    struct timed_process *sorted = ends ? array_alloc(count, sizeof *sorted) : NULL;
    int64_t last = INT64_MIN;

    for (size_t i = 0; sorted && i < count; i++) {
        const struct process *process = set->processes.items[i];

        sorted[i] = (struct timed_process){set_end_last_known(process), process};
        last = MAX(last, sorted[i].end);
    }
    for (size_t i = 0; sorted && i < count; i++)
        if (sorted[i].process->info.ending == LITL_ENDING_RUNNING &&
            !sorted[i].process->kept.has_until)
            sorted[i].end = last;
    if (sorted)
        qsort(sorted, count, sizeof *sorted, compare_latest_first);
    if (!sorted || !settle_ends(ends, sorted, count)) {
        free(ends);
        ends = NULL;
    }
    free(sorted);
    return ends;
}
