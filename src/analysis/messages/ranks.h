/* The MPI processes of a trace set, by job and rank, and their communicators. */
#ifndef ANALYSIS_MESSAGES_RANKS_H
#define ANALYSIS_MESSAGES_RANKS_H

#include "analysis/filter/filter.h"
#include "analysis/spans/traced_calls.h"
#include "format/mpi_members.h"
#include "read/jobs.h"

struct mpi_rank {
    const struct process *process;
    uint32_t index; /* in `ranks.list` */
    uint32_t job;   /* the index of its job's first */
    int64_t number; /* in MPI_COMM_WORLD */
    int64_t gap;    /* from this time on, calls may be missing; INT64_MAX if none is known yet */

    bool is_uncounted; /* its calls before the trace are not known, so none can be paired */

    unsigned worker; /* that reads it */

    /* For messages.c and channels.c. */
    bool is_known_cut;          /* all workers have been told */
    bool is_cut;                /* its events have reached the gap */
    bool was_paused, is_paused; /* the second, until a call shows that the pause has been told of */
    uint64_t postings;
    size_t wildcards; /* receives whose channel is not known */
    struct table requests, probed, partitioned;
    VEC(struct posting *) first_requests; /* those with low keys, which are nearly all */
};

/* A list of members. The ranks that give the same one share it, once it is whole. */
struct communicator {
    uint32_t index; /* in `ranks.communicators` */
    int64_t id;
    uint64_t members_hash;          /* the same from both sides of an intercommunicator */
    const struct mpi_rank *definer; /* one that gave it, whose group is the local one */
    int64_t size, remote_size, listed;
    VEC(struct rank_run) runs;
};

/* A zeroed one is empty. */
struct ranks {
    VEC(struct mpi_rank) list; /* by job and then number */
    VEC(struct communicator *) communicators;
    struct table by_process, by_number;
    struct table by_id, by_list, by_lister; /* whole ones; the last by rank and id */
    struct table unfinished;                /* the same way */
    bool has_uncounted, has_digests;        /* for the second, see links.h */
    int64_t all_seen; /* by this time, each rank that was attached to has begun a call */
};

/* ranks_find in two steps, between which workers tell each other what they have found. */
struct rank_finding {
    uint64_t process, job_key;
    int64_t gap, first_call;
    bool is_uncounted, has_digests;
    struct job_mark mark;
};

typedef VEC(struct rank_finding) rank_findings_t;

/* Takes the set's processes from `first` up to `end`. */
bool ranks_scan(rank_findings_t *findings, const struct trace_set *set, const struct filter *filter,
                size_t first, size_t end);
bool ranks_arrange(struct ranks *ranks, const struct trace_set *set, rank_findings_t *findings);

/* Lists the processes that pass the filter, unless that is null, and have MPI events. It reads the
 * start of each. Processes that cannot be told apart get a job each. False when out of memory. */
bool ranks_find(struct ranks *ranks, const struct trace_set *set, const struct filter *filter);
void ranks_free(struct ranks *ranks);

/* These four give null if the trace has none. */
static inline struct mpi_rank *ranks_of_process(const struct ranks *ranks,
                                                const struct process *process)
{
    return table_get(&ranks->by_process, (uintptr_t)process);
}

/* Whether it may have received outside its kept part what was sent then: it has no counts of the
 * communicators that it had freed. */
static inline bool mpi_rank_may_lack_receipt(const struct mpi_rank *rank, int64_t sent)
{
    return rank->process->kept.has_until || sent < rank->process->info.kept_from;
}

struct mpi_rank *ranks_peer(const struct ranks *ranks, const struct mpi_rank *own, int64_t number);

/* The first whole list that any rank of the job has given, which depends on the order of reading;
 * and this rank's own, which does not. */
struct communicator *ranks_communicator(const struct ranks *ranks, const struct mpi_rank *own,
                                        int64_t id);
struct communicator *ranks_own_communicator(const struct ranks *ranks, const struct mpi_rank *own,
                                            int64_t id);

/* Takes a whole list from malloc, which it frees or keeps. Gives the shared one, or null when out
 * of memory. */
struct communicator *ranks_share_communicator(struct ranks *ranks, struct communicator *comm);
void communicator_free(void *comm);

/* Takes an MPI_OP_COMM_MEMBERS. False when out of memory. */
bool ranks_add_members(struct ranks *ranks, const struct mpi_rank *own,
                       const struct traced_call *call);

/* Folds a number into a key for a table. */
static inline uint64_t key_with(uint64_t key, uint64_t number)
{
    key = (key ^ number) * 0xd6e8feb86659fd93u + 0x9e3779b97f4a7c15u;
    return key ^ key >> 32;
}

/* Whether a process has defined any event of this tracer, or of any for TRACER_NONE. */
bool process_has_tracer(const struct process *process, enum tracer_id tracer);

/* A decoder whose fields are those of enum mpi_field. */
struct call_decoder mpi_decoder(void);

#endif
