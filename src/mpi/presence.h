/* Which ranks have liblitl-mpi, learned from the launcher's key-value store with no MPI message.
 *
 * A rank stores its key before MPI_Init, which exchanges all keys before it returns on any rank. So
 * every rank then reads the same answers, however late it is. */
#ifndef MPI_PRESENCE_H
#define MPI_PRESENCE_H

#include "mpi/module.h"

struct presence {
    /* Only after MPI_Init. If it denies this very rank, then it does so to all the others too. */
    bool (*has)(int rank);
    /* Once no other rank will ask. May be null. */
    void (*close)(void);
};

/* Each stores this rank's key, or gives null and has stored nothing. */
const struct presence *presence_by_pmix(mpi_lookup_fn *lookup);
const struct presence *presence_by_hydra(void);

#endif
