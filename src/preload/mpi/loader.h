/* Finds the MPI that the process has loaded, and our module for it. `caller` is an address in the
 * code that called us, which may have loaded MPI for itself alone. */
#ifndef PRELOAD_MPI_LOADER_H
#define PRELOAD_MPI_LOADER_H

#include "preload/mpi/module.h"

/* The function that the caller would have reached without us, or null. */
void *loader_find_next(const char *name, const void *caller);

/* Null if there is no MPI, or after a warning if no module serves it. */
const struct mpi_module *loader_find_module(const void *caller);

/* For the module that was found. */
mpi_lookup_fn loader_look_up;

/* Set by tracer.c. Calls are traced if the runtime has ever started the tracer. */
extern atomic_bool mpi_is_stopped, mpi_is_traced, mpi_is_attached;

#endif
