/* Turns the samples' readings of each thread's CPU time into stints of work. */
#include "config.h"

#include "analysis/numa/thread_work.h"

#include "analysis/resident/sample_choice.h"

/* CPU times are running totals, so passing samples over loses only where unbound threads were. */
#define SAMPLES_READ 32

static bool add_readings(struct thread_work *work, const struct page_sample *sample,
                         const struct machine *machine, int64_t previous)
{
    VEC_FOR_EACH (thread, &sample->threads) {
        struct stint stint = {thread.tid, thread.cpu_time, previous, sample->info.time,
                              .node = NO_NODE};

        if (machine) {
            stint.allowed = machine_nodes_of(machine, &thread.affinity);
            stint.node = thread.processor < 0 ? NO_NODE : machine->node_of[thread.processor];
        }
        if (!vec_push(&work->stints, stint))
            return false;
    }
    return true;
}

static int compare_stints(const void *a, const void *b)
{
    const struct stint *first = a, *second = b;

    if (first->tid != second->tid)
        return COMPARE(first->tid, second->tid);
    return first->until != second->until ? COMPARE(first->until, second->until)
                                         : COMPARE(first->cpu_time, second->cpu_time);
}

/* A total that falls is that of a new thread with the same id. */
static void subtract_readings(struct thread_work *work)
{
    vec_sort(&work->stints, compare_stints);
    for (size_t i = work->stints.count; i-- > 1;) {
        struct stint *stint = &work->stints.items[i], *previous = stint - 1;

        if (previous->tid == stint->tid && previous->cpu_time <= stint->cpu_time) {
            stint->cpu_time -= previous->cpu_time;
            stint->from = previous->until;
        }
    }
}

int thread_work_read(struct thread_work *work, struct process *process,
                     const struct page_sample *last, const struct machine *machine,
                     struct report *report)
{
    struct page_sample_list list = {0};
    struct page_sample sample = {0};
    int64_t previous = process->has_start ? sync_time(&process->raw_line, process->start)
                                          : trace_set_origin(process->input);
    int result = page_samples_list(&list, process, report);
    size_t count = 0;

    while (!result && count < list.infos.count && list.infos.items[count].time < last->info.time)
        count++;
    for (size_t i = 0; result >= 0 && i < count; i += 1 + count / SAMPLES_READ) {
        const struct page_sample_info *info = &list.infos.items[i];

        if (!(info->flags & PAGES_DETAILED) ||
            (result = page_sample_read(&sample, process, info, report)))
            continue;
        result = add_readings(work, &sample, machine, previous) ? 0 : report_no_memory(report);
        previous = info->time;
    }
    if (result >= 0)
        result = add_readings(work, last, machine, previous) ? 0 : report_no_memory(report);
    subtract_readings(work);
    page_sample_free(&sample);
    page_samples_free_list(&list);
    return result;
}

void thread_work_free(struct thread_work *work)
{
    free(work->stints.items);
}

struct worker {
    uint64_t cpu_time;
    unsigned home;
    node_set allowed; /* at its latest reading */
};

/* Sums the stints of the thread at `*at`, and moves past them. */
static struct worker next_worker(const struct thread_work *work, size_t *at, int64_t since)
{
    const struct stint *stints = work->stints.items;
    uint64_t tid = stints[*at].tid, by_node[NODES_MAX + 1] = {0};
    struct worker worker = {0};

    for (; *at < work->stints.count && stints[*at].tid == tid; ++*at) {
        const struct stint *stint = &stints[*at];
        uint64_t before = since > stint->from ? (uint64_t)since - (uint64_t)stint->from : 0;
        uint64_t after = since < stint->until ? stint->cpu_time - MIN(stint->cpu_time, before) : 0;

        worker.cpu_time += after;
        by_node[stint->node] += after;
        worker.allowed = stint->allowed;
    }
    /* Where it was before it was bound no longer matters. */
    worker.home = worker.allowed && !node_set_has_several(worker.allowed)
                      ? (unsigned)__builtin_ctzll(worker.allowed)
                      : node_with_most(by_node, ALL_NODES);
    return worker;
}

struct team thread_work_team(const struct thread_work *work, int64_t since)
{
    struct team team = {0};
    uint64_t most = 0;

    for (size_t at = 0; at < work->stints.count;) {
        struct worker worker = next_worker(work, &at, since);

        most = MAX(most, worker.cpu_time);
    }
    for (size_t at = 0; at < work->stints.count;) {
        struct worker worker = next_worker(work, &at, since);

        if (!thread_is_working(worker.cpu_time, most))
            continue;
        team.threads++;
        team.unbound += node_set_has_several(worker.allowed);
        team.has_unknown_binding |= !worker.allowed;
        team.allowed |= worker.allowed;
        team.nodes |= node_bit(worker.home);
        if (worker.home != NO_NODE)
            team.by_node[worker.home]++;
    }
    return team;
}

unsigned thread_work_home(const struct thread_work *work, uint64_t tid)
{
    size_t low = 0, high = work->stints.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (work->stints.items[middle].tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == work->stints.count || work->stints.items[low].tid != tid)
        return NO_NODE;
    return next_worker(work, &low, INT64_MIN).home;
}
