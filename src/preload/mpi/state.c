/* The lock and the memory of the tracer's tables. */
#include "config.h"

#include "preload/mpi/state.h"

#include <stdlib.h>

#include "preload/mpi/module.h"

bool tables_are_shared;
pthread_mutex_t tables_mutex = PTHREAD_MUTEX_INITIALIZER;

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
