/* The POP efficiencies, from each rank's useful time and from the replay on an ideal network. */
#include "config.h"

#include "analysis/waits/search.h"
#include "read/gaps.h"

/* A rank that never came to MPI_Finalize ran until its trace ends. */
static void settle_times(const struct search *search, struct waiter *waiter)
{
    const struct process *process = waiter->thread->process;
    bool is_main = waiter->thread->info.tid == (uint64_t)process->info.pid;

    if (!waiter->is.has_calls || waiter->is.has_finalized || !(waiter->is.is_rank || is_main))
        return;
    waiter->is.end = MAX(waiter->is.end, search_end_time(search, waiter));
    if (waiter->is.is_rank && !waiter->is.mpi_depth)
        waiter->is.useful += search_useful_ns(search, waiter->is.left_mpi, waiter->is.end);
}

static bool is_whole(const struct mpi_rank *rank)
{
    return !rank->is_cut && !rank->was_paused &&
           gaps_clock_order(rank->process) != CLOCK_CANNOT_ORDER;
}

/* Takes the ranks from `first` up to `end`, whatever the filter says: a part of a job has no
 * efficiency of its own. It counts none if the filter wants none. */
static struct efficiency of_job(struct search *search, size_t first, size_t end)
{
    struct efficiency job = {0};
    int64_t begin = INT64_MAX, last = INT64_MIN;
    uint64_t longest = 0, whole_count = 0, size = end - first;
    bool is_wanted = false;
    double sum = 0;

    for (size_t i = first; i < end; i++) {
        const struct waiter *rank = search->mains[i];
        const struct mpi_rank *traced = &search->rounds.messages.ranks.list.items[i];

        size = MAX(size, traced->process->world_size);
        if (!rank)
            continue;
        begin = MIN(begin, rank->is.begin);
        last = MAX(last, rank->is.end);
        longest = MAX(longest, search_useful_ns(search, rank->is.begin, rank->is.end));
        job.ideal_ns = MAX(job.ideal_ns, rank->is.useful + rank->ideal_wait);
        is_wanted |= rank->is_wanted;
        whole_count += is_whole(traced);
        job.most_useful_ns = MAX(job.most_useful_ns, rank->is.useful);
        sum += (double)rank->is.useful;
    }
    job.run_ns = search->agreed.has_unknown_clocks
                     ? longest
                     : ns_between(MAX(begin, search->useful_from), MIN(last, search->until));
    job.rank_count = is_wanted ? size : 0;
    job.is_known = whole_count == size;
    job.mean_useful_ns = (uint64_t)MIN(sum / (double)size, 1.8e19);
    job.ideal_ns = MIN(job.ideal_ns, job.run_ns);
    return job;
}

bool has_mpi_threads(const struct search *search)
{
    for (size_t i = 0; i < search->waiter_count; i++)
        if (search->waiters[i].is.communicates && !search->waiters[i].is.is_rank)
            return true;
    return false;
}

void efficiency_find(struct search *search)
{
    struct efficiency *best = &search->result->efficiency;
    const struct ranks *ranks = &search->rounds.messages.ranks;

    for (struct waiter *each = search->waiters; each < search->waiters + search->waiter_count;
         each++)
        settle_times(search, each);
    for (size_t first = 0, end = 0; first < ranks->list.count; first = end) {
        while (end < ranks->list.count && ranks->list.items[end].job == first)
            end++;
        struct efficiency job = of_job(search, first, end);
        if (job.rank_count > best->rank_count)
            *best = job;
    }
    if (best->rank_count && !best->is_known)
        notes_add(&search->result->notes,
                  "the efficiencies are unknown, since they need all the calls of all ranks.");
    best->is_known = best->is_known && best->most_useful_ns && best->run_ns;
    best->has_ideal = best->is_known && !search->agreed.unpaired && !search->agreed.uncounted &&
                      !search->agreed.partial_collectives && !search->agreed.forced &&
                      !has_mpi_threads(search);
    for (size_t i = 0; i < ranks->list.count; i++)
        best->has_ideal &= !(search->rounds.rank_flags[i] & RANK_OUT);
    best->parallel = share_of(best->mean_useful_ns, best->run_ns);
    best->load_balance = share_of(best->mean_useful_ns, best->most_useful_ns);
    best->communication = share_of(best->most_useful_ns, best->run_ns);
    best->ideal_ns = best->has_ideal ? best->ideal_ns : 0;
    best->serialisation = share_of(best->most_useful_ns, best->ideal_ns);
    best->transfer = share_of(best->ideal_ns, best->run_ns);
}
