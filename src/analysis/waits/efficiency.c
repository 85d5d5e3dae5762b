/* The POP efficiencies, from each rank's useful time and from the replay on an ideal network. */
#include "config.h"

#include "analysis/waits/search.h"

/* A rank that never came to MPI_Finalize ran until its trace ends. */
static void settle_times(const struct search *search, struct waiter *waiter)
{
    const struct process *process = waiter->thread->process;
    bool is_main = waiter->thread->info.tid == (uint64_t)process->info.pid;

    if (!waiter->has_calls || waiter->has_finalized || !(waiter->is_rank || is_main))
        return;
    waiter->end = MAX(waiter->end, trace_set_end_time(process));
    if (waiter->is_rank && !waiter->mpi_depth)
        waiter->useful += search_clip(search, waiter, waiter->left_mpi, waiter->end).ns;
}

/* Takes the ranks from `first` up to `end`. Their waits can last until the job's end. */
static struct efficiency of_job(struct search *search, size_t first, size_t end, size_t *count)
{
    struct efficiency job = {0};
    int64_t begin = INT64_MAX, last = INT64_MIN;
    uint64_t longest = 0;
    double sum = 0;

    *count = 0;
    for (size_t i = first; i < end; i++) {
        const struct waiter *rank = search->ranks[i].main;

        if (!rank)
            continue;
        begin = MIN(begin, rank->begin);
        last = MAX(last, rank->end);
        longest = MAX(longest, search_clip(search, rank, rank->begin, rank->end).ns);
        job.ideal_ns = MAX(job.ideal_ns, rank->useful + rank->ideal_wait);
        if (!rank->is_wanted || search->messages.ranks.list.items[i].is_cut ||
            search->messages.ranks.list.items[i].was_paused)
            continue;
        job.most_useful_ns = MAX(job.most_useful_ns, rank->useful);
        sum += (double)rank->useful;
        ++*count;
    }
    job.run_ns = search->has_unknown_clocks
                     ? longest
                     : ns_between(MAX(begin, search->from), MIN(last, search->until));
    for (size_t i = first; i < end; i++)
        if (search->ranks[i].main && search->ranks[i].main->is_wanted)
            search->result->thread_ns += job.run_ns;
    job.mean_useful_ns = *count ? (uint64_t)MIN(sum / (double)*count, 1.8e19) : 0;
    job.ideal_ns = MIN(job.ideal_ns, job.run_ns);
    return job;
}

void efficiency_find(struct search *search)
{
    struct efficiency *best = &search->result->efficiency;
    const struct ranks *ranks = &search->messages.ranks;
    size_t most = 0, count;

    for (struct waiter *each = search->waiters; each < search->waiters + search->waiter_count;
         each++) {
        settle_times(search, each);
        if (each->has_calls && each->is_wanted && !each->is_rank)
            search->result->thread_ns += search_clip(search, each, each->begin, each->end).ns;
    }
    for (size_t first = 0, end = 0; first < ranks->list.count; first = end) {
        while (end < ranks->list.count && ranks->list.items[end].job == first)
            end++;
        struct efficiency job = of_job(search, first, end, &count);
        if (count > most) {
            most = count;
            *best = job;
        }
    }
    best->is_known = best->most_useful_ns && best->run_ns;
    best->has_ideal = best->is_known && !search->unpaired && !search->partial_collectives &&
                      !search->ranks_out && !search->forced && !search->has_mpi_threads;
    best->parallel = share_of(best->mean_useful_ns, best->run_ns);
    best->load_balance = share_of(best->mean_useful_ns, best->most_useful_ns);
    best->communication = share_of(best->most_useful_ns, best->run_ns);
    best->ideal_ns = best->has_ideal ? best->ideal_ns : 0;
    best->serialisation = share_of(best->most_useful_ns, best->ideal_ns);
    best->transfer = share_of(best->ideal_ns, best->run_ns);
}
