/* A command that runs as the ranks of an MPI job. However a rank ends, it tells the others first.
 * All but the first exit with 0: a launcher that saw one fail might drop the message. */
#include "config.h"

#include <errno.h>
#include <mpi.h>

#include "base/rank.h"
#include "base/workers_mpi.h"
#include "utils/common/cluster.h"
#include "utils/common/must.h"
#include "utils/common/singletons.h"

static enum { STARTING, SHARING, ENDED } stage;
static struct mpi_workers all;
static struct report unjoined; /* for a worker that ends before it has an input */
static struct workers workers[3] = {{.report = &unjoined}};
static size_t joined;
static unsigned cores;

static int leave(struct workers *own, int result)
{
    stage = ENDED;
    result = mpi_workers_leave(own, result);
    MPI_Finalize();
    if (all.index)
        _Exit(0);
    return result;
}

static bool tell_whether_shared(bool is_shared)
{
    int answer = is_shared;

    MPI_Bcast(&answer, 1, MPI_INT, 0, MPI_COMM_WORLD);
    stage = answer ? SHARING : ENDED;
    if (!answer)
        MPI_Finalize();
    return answer;
}

static void at_exit(void)
{
    if (stage == STARTING)
        tell_whether_shared(false);
    else if (stage == SHARING)
        leave(workers, report_failure(&unjoined, EINVAL,
                                      "worker %u cannot follow the command line; give all the "
                                      "same command and files",
                                      all.index));
}

static void before_giving_up(void)
{
    if (stage == SHARING)
        leave(workers, report_no_memory(&unjoined));
}

/* Rank 0 reads the options first, so that help and mistakes show once. What is not shared, it does
 * as a plain command, after MPI has ended. */
void cluster_start(read_options_fn *read_options, int argc, char **argv)
{
    /* Help needs no working MPI when there is no job. */
    bool has_read = rank_world_size() < 2, is_shared = has_read && read_options(argc, argv);
    int rank, size, threading;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    singletons_keep_one();
    atexit(at_exit);
    if (!rank && !has_read)
        is_shared = read_options(argc, argv);
    if (!tell_whether_shared(is_shared && size > 1)) {
        if (rank)
            exit(0);
        return;
    }
    cores = mpi_workers_cores();
    if (!mpi_workers_open(&all)) {
        MPI_Finalize();
        rank ? _Exit(0) : must_give_up();
    }
    mpi_workers_attach(&all, &workers[joined++], &unjoined);
    must_before_giving_up = before_giving_up;
    if (rank && !has_read)
        read_options(argc, argv);
}

void cluster_join(const struct command *command, struct trace_set *input)
{
    cli_start(command, input);
    if (stage != SHARING)
        return;
    input->jobs = cli_jobs(cores);
    mpi_workers_attach(&all, input->workers = &workers[joined++], &input->report);
}

int cluster_end(struct trace_set *input, int result)
{
    return stage == SHARING ? leave(input->workers, result) : result;
}
