/* The lock and the memory of the tracer's tables. */
#include "config.h"

#include "preload/mpi/state.h"

#include <stdlib.h>
#include <time.h>

#include "preload/mpi/module.h"

bool tables_are_shared;
atomic_bool tables_are_locked;

/* The lock is held for a few instructions, unless its holder has lost the processor. A mutex would
 * take a second atomic operation in every call. */
void tables_await_lock(void)
{
    for (unsigned spins = 0; tables_are_locked || atomic_exchange(&tables_are_locked, true);
         spins++)
        if (spins >= 2000) {
            HIDE_FROM_TRACE(); /* which also keeps errno, and puts off cancellation */

            nanosleep(&(struct timespec){0, 10000}, NULL);
        }
}

void *tables_allocate(size_t size)
{
    static atomic_bool given;
    HIDE_FROM_TRACE();
    void *memory = calloc(1, size);

    if (!memory)
        mpi_note_unseen(&given, "has MPI calls with fields missing, for lack of memory");
    return memory;
}

void tables_free(void *memory)
{
    HIDE_FROM_TRACE();

    free(memory);
}
