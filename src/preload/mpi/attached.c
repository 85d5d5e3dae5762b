/* MPI is asked only inside one of the program's own calls, which keeps to any thread level. */
#include "config.h"

#include "preload/mpi/attached.h"

#include <errno.h>
#include <sched.h>

#include "preload/mpi/families.h"

atomic_bool calls_are_attached;

void attached_start(void)
{
    if (!atomic_exchange(&calls_are_attached, true)) {
        polls_prepare();
        quick_calls_install();
    }
    attention = (attention & ATTEND_TOOL) | ATTEND_NO_WORLD | ATTEND_ATTACHED;
    callers_add_hooks();
    callers_check_unseen();
}

void attached_stop(void)
{
    attention = (attention & ATTEND_TOOL) | ATTEND_NO_WORLD;
}

/* Since the last detach, any handle may have been freed and given out again. */
static void start_tables(int rank, int size, bool is_shared)
{
    tables_are_shared = is_shared;
    polls_start();
    requests_forget();
    datatypes_forget_all();
    objects_start(rank, size);
    recorder.note_clocks(&(struct sync){.rank = (uint32_t)rank, .world_size = (uint32_t)size});
}

void attached_meet_call(void)
{
    static atomic_bool is_starting;
    int has_begun = 0, has_ended = 1, level = MPI_THREAD_MULTIPLE, rank, size, saved = errno;

    /* Each thread asks for itself: one that waited for another's answer might hold MPI's lock. */
    if (mpi.Initialized(&has_begun) == MPI_SUCCESS && has_begun &&
        mpi.Finalized(&has_ended) == MPI_SUCCESS && !has_ended) {
        mpi.Query_thread(&level);
        mpi.Comm_rank(MPI_COMM_WORLD, &rank);
        mpi.Comm_size(MPI_COMM_WORLD, &size);
        while (atomic_exchange(&is_starting, true))
            sched_yield();
        if (attention & ATTEND_ATTACHED)
            start_tables(rank, size, level == MPI_THREAD_MULTIPLE);
        for (unsigned old = attention;
             old & ATTEND_ATTACHED &&
             !atomic_compare_exchange_weak(&attention, &old, old & ATTEND_TOOL);)
            continue;
        is_starting = false;
    }
    errno = saved;
}
