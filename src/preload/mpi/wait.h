/* Waits for MPI requests without taking a processor from ranks that have work. */
#ifndef PRELOAD_MPI_WAIT_H
#define PRELOAD_MPI_WAIT_H

#include <sched.h>
#include <stdbool.h>

#include "base/counter.h"
#include "preload/mpi/calls.h"

/* Sleeps between looks. False on failure. */
static inline bool wait_asleep(MPI_Request *request)
{
    int64_t start = clock_now();

    for (int is_done = 0;;) {
        if (mpi.Test(request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS || is_done)
            return is_done;
        int64_t waited = clock_now() - start;
        if (waited > 20000)
            nanosleep(&(struct timespec){0, waited < 4000000 ? (long)waited / 4 : 1000000}, NULL);
    }
}

/* For an answer that is being timed. It yields only once that is late, as when the two ranks share
 * a processor. */
static inline bool wait_awake(MPI_Request *request)
{
    for (int is_done = 0, looks = 0;; looks += looks < 200) {
        if (mpi.Test(request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS || is_done)
            return is_done;
        if (looks == 200)
            sched_yield();
    }
}

#endif
