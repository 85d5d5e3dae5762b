/* The communicators, windows, files and requests that a program has made and never freed, from the
 * events of its MPI calls. MPI_Finalize may release their memory, so a heap need not show them. */
#ifndef ANALYSIS_OBJECTS_MPI_OBJECTS_H
#define ANALYSIS_OBJECTS_MPI_OBJECTS_H

#include "analysis/filter/filter.h"
#include "analysis/sites/origin.h"

/* Those that one call site of one process has left. */
struct mpi_objects_left {
    const char *kind, *call;
    struct origin origin;
    uint64_t count;
};

/* A zeroed one is empty. Free its `list.items`. */
struct mpi_objects {
    VEC(struct mpi_objects_left) list;
    size_t judged; /* the processes with all their MPI calls up to MPI_Finalize; no others count */
    bool is_whole; /* each rank has such a process, traced from its start: so the list lacks none */
};

/* All workers call it, and worker 0 gets the result. A filter of times or threads leaves nothing to
 * judge. False when out of memory. */
bool mpi_objects_find(struct mpi_objects *objects, struct trace_set *input, struct filter *filter);

#endif
