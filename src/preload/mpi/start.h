/* Between the parts of liblitl-mpi that see MPI start. */
#ifndef PRELOAD_MPI_START_H
#define PRELOAD_MPI_START_H

#include "preload/mpi/module.h"

/* One call that starts MPI. A binding's or a tool's leads to others, inside it. */
struct start {
    const struct mpi_module *module;
    bool is_traced, has_clocks;
};

/* In wrappers.c. The first is loader_find_module, which also notes calls that will go unseen. The
 * last gives `result`. */
const struct mpi_module *start_find_module(const void *caller);
struct start start_begin(const struct caller *caller, bool has_threads, bool has_clocks);
int start_end(struct start start, int result);

/* The module that traces calls, once it does. */
extern const struct mpi_module *_Atomic mpi_tracing_module;

/* In start_hooks.c. Needs the runtime. */
void start_add_hooks(void);

/* In static_mpi.c. Marks the trace as incomplete if the program has its MPI linked in. */
void mpi_check_static(void);

#endif
