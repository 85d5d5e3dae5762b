/* Which ranks have liblitl-mpi, learned from the launcher's key-value store with no MPI message.
 *
 * A rank stores its key in time for MPI_Init, which exchanges all keys before it returns. So
 * every rank then reads the same answers, however late it is. */
#ifndef PRELOAD_MPI_PRESENCE_H
#define PRELOAD_MPI_PRESENCE_H

#include "preload/mpi/module.h"

struct presence {
    /* Only after MPI_Init. If it denies this very rank, then it does so to all the others too. */
    bool (*has)(int rank);
    /* As in module.h. May be null. */
    void (*before_commit)(void *put, void *get);
    /* Comes before `has`. May be null. */
    void (*after_init)(void);
    /* For when MPI has ignored the launcher, and runs alone. May be null. */
    void (*abandon)(void);
};

/* Call one before MPI_Init. It sees to this rank's key, or gives null and stores nothing. */
const struct presence *presence_by_pmix(mpi_lookup_fn *lookup);
const struct presence *presence_by_hydra(void);
const struct presence *presence_by_slurm(void);

#endif
