/* The call of litl_mpi.h. */
#include "config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/name.h"
#include "base/rank.h"
#include "preload/mpi/gather.h"
#include "preload/mpi/job.h"

static int add_own_trace(struct trace_set *input, const char *pattern, int world_rank)
{
    char path[PATH_MAX];
    const char *ranks = getenv(RANKS_VARIABLE);
    bool is_recorded = true;

    /* A file of that name on a rank that was left out is from an earlier run. */
    if (ranks)
        rank_look_up(ranks, &is_recorded);
    if (!pattern || !is_recorded)
        return 0;
    if (!name_expand_as(path, pattern, world_rank))
        return report_failure(&input->report, ENAMETOOLONG, "%.200s...: the name is too long",
                              pattern);
    return trace_set_add(input, path);
}

static int merge(MPI_Comm comm, const char *archive, const char *trace)
{
    struct trace_set input = {.report = {report_to_stderr, (void *)"litl"}};
    int rank, world_rank, relation, trouble;

    mpi.Comm_rank(comm, &rank);
    mpi.Comm_rank(MPI_COMM_WORLD, &world_rank);
    mpi.Comm_compare(comm, MPI_COMM_WORLD, &relation);
    /* The measurement at MPI_Finalize comes too late for the archive. */
    if (relation != MPI_UNEQUAL)
        job_measure_all(comm);
    int result = !rank && (!archive || !*archive)
                     ? report_failure(&input.report, EINVAL, "the archive has no name")
                     : add_own_trace(&input, trace, world_rank);
    if (!(result = gather_agree(comm, result, &input.report)))
        result = gather_archive(comm, &input, archive);
    if (result && input.report.message[0])
        report_to_stderr(input.report.context, LITL_DAMAGE, input.report.message);
    mpi.Allreduce(&input.report.trouble, &trouble, 1, MPI_INT, MPI_MIN, comm);
    trace_set_free(&input);
    return result ? result : trouble;
}

int job_merge(uintptr_t handle, const char *archive, const char *trace)
{
    MPI_Comm comm = (MPI_Comm)handle;
    int is_started = 0, is_over = 1, is_inter = 1, result = -EINVAL;
    MPI_Comm own;

    mpi.Initialized(&is_started);
    mpi.Finalized(&is_over);
    if (!is_started || is_over || comm == MPI_COMM_NULL ||
        mpi.Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter ||
        mpi.Comm_dup(comm, &own) != MPI_SUCCESS) {
        fputs(
            "litl: litl_mpi_merge needs an intracommunicator, between MPI_Init and MPI_Finalize\n",
            stderr);
    } else {
        result = merge(own, archive, trace);
        mpi.Comm_free(&own);
    }
    return result;
}
