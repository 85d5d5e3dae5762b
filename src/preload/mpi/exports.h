/* Keeps what liblitl-mpi exports from programs that use MPI only if it is there. */
#ifndef PRELOAD_MPI_EXPORTS_H
#define PRELOAD_MPI_EXPORTS_H

/* clang-format off */
#define EXPORTED_NAMES(each) \
    each(MPI_Init) each(MPI_Init_thread) each(mpi_init_) each(mpi_init_thread_) each(mpi_init__) \
    each(mpi_init_thread__) each(mpi_init) each(mpi_init_thread) each(MPI_INIT) \
    each(MPI_INIT_THREAD) each(mpi_init_f08_) each(mpi_init_thread_f08_) each(PMIx_Commit) \
    each(OPAL_MCA_PMIX3X_PMIx_Commit)
/* clang-format on */

/* Once a name has been found to be ours alone, weak references and dlsym get null for it. A library
 * that is loaded later with an MPI still gets our wrapper. Call it as early as can be. */
void exports_withdraw_unused(void);

#endif
