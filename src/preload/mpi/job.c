/* Steps in when MPI starts and when it ends. */
#include "config.h"

#include "preload/mpi/job.h"

#include <errno.h>
#include <stdlib.h>

#include "base/parse.h"
#include "preload/mpi/attached.h"
#include "preload/mpi/clocks.h"
#include "preload/mpi/members.h"
#include "preload/mpi/presence.h"
#include "preload/mpi/traced_calls.h"

#define recorder litl_private_services_

static const struct presence *presence;
static bool is_promised; /* by the user: that every rank has the library */
static bool has_everyone;
static const atomic_bool *is_stopped;

/* A stopped tracer still takes part, since the other ranks wait for it. */
static void measure(void)
{
    int saved = errno;
    const struct sync *sync = clocks_measure();

    if (sync && !*is_stopped)
        recorder.note_clocks(sync);
    errno = saved;
}

/* MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, in every language. */
static int on_finalize(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    measure();
    clocks_close();
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Comm comm, int key, void *context, void *value, void *copy,
                        int *is_copied)
{
    (void)comm, (void)key, (void)context, (void)value, (void)copy;
    *is_copied = 0;
    return MPI_SUCCESS;
}

static bool watch_finalize(void)
{
    static bool is_watched;
    int key;

    if (!is_watched)
        is_watched = mpi.Comm_create_keyval(copy_nothing, on_finalize, &key, NULL) == MPI_SUCCESS &&
                     mpi.Comm_set_attr(MPI_COMM_SELF, key, NULL) == MPI_SUCCESS;
    return is_watched;
}

/* Frees `members`. */
static void start_measuring(MPI_Comm members)
{
    int count, size;

    if (members == MPI_COMM_NULL)
        return;
    mpi.Comm_set_errhandler(members, MPI_ERRORS_RETURN);
    mpi.Comm_size(members, &count);
    mpi.Comm_size(MPI_COMM_WORLD, &size);
    has_everyone = count == size;
    if (clocks_open(members) && watch_finalize())
        measure();
    else
        mpi_warn("MPI refused a call that measuring the clocks needs", UNMEASURED);
    mpi.Comm_free(&members);
}

void job_measure_all(MPI_Comm everyone)
{
    MPI_Comm ordered = MPI_COMM_NULL;
    int rank;

    if (has_everyone) {
        measure();
        return;
    }
    clocks_close();
    mpi.Comm_rank(MPI_COMM_WORLD, &rank);
    mpi.Comm_split(everyone, 0, rank, &ordered);
    start_measuring(ordered);
}

static bool is_started(void)
{
    int flag = 0;

    return mpi.Initialized(&flag) == MPI_SUCCESS && flag;
}

static bool bind_calls(mpi_lookup_fn *lookup, const atomic_bool *stopped)
{
    is_stopped = stopped;
    return mpi_bind(lookup);
}

static void before_init(mpi_lookup_fn *lookup)
{
    static bool is_done;
    const char *promise = getenv(EVERY_RANK_VARIABLE);

    if (is_done || is_started())
        return;
    is_done = true;
    if (promise && *promise && !parse_switch(promise, &is_promised))
        mpi_warn(EVERY_RANK_VARIABLE " is neither 1 nor 0", "using 0");
    (void)lookup;
#ifdef OPEN_MPI
    presence = presence_by_pmix(lookup);
#else
    if (!(presence = presence_by_hydra()))
        presence = presence_by_slurm();
#endif
}

static void before_commit(void *put, void *get)
{
    if (presence && presence->before_commit)
        presence->before_commit(put, get);
}

static bool is_any_rank(int rank)
{
    (void)rank;
    return true;
}

static void after_init(void)
{
    static bool is_done;
    int rank, size;

    if (is_done || !is_started())
        return;
    is_done = true;
    if (presence && presence->after_init)
        presence->after_init();
    mpi.Comm_rank(MPI_COMM_WORLD, &rank);
    mpi.Comm_size(MPI_COMM_WORLD, &size);
    recorder.note_clocks(&(struct sync){.rank = (uint32_t)rank, .world_size = (uint32_t)size});

    if (size == 1 && presence && presence->abandon)
        presence->abandon();
    /* What the launcher knows goes before a promise. */
    if (size > 1 && presence && presence->has(rank))
        start_measuring(members_join(presence->has));
    else if (size == 1 || is_promised)
        start_measuring(members_join(is_any_rank));
    else if (!rank)
        mpi_warn("this launcher does not tell which ranks have liblitl-mpi (if all have, "
                 "set " EVERY_RANK_VARIABLE "=1)",
                 UNMEASURED);
}

const struct mpi_module litl_private_mpi_module_ = {
    bind_calls,       before_init,         before_commit,  after_init, tracing_begin_init,
    tracing_end_init, tracing_set_stopped, attached_start, job_merge};
