/* Merging the traces of an MPI job from inside it. Link with -llitl-mpi -llitl.
 *
 * The library also measures each node's clock at MPI_Init and MPI_Finalize, with no call from the
 * program, among the ranks that have it. */
#ifndef LITL_MPI_H
#define LITL_MPI_H

#include <mpi.h>

#include "litl_probe.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Collective over `comm`, before MPI_Finalize. Writes the traces that the ranks name, which may be
 * on their own nodes' disks, to one archive that all of them can reach.
 *
 * `archive` counts on rank 0 only. `trace` is the calling rank's own, or null if it has none; %r,
 * %p and %h in it mean what they do to litl_start. Finish the trace first: one that still runs goes
 * in with its events so far. Ranks that LITL_RANKS leaves out bring none. The traces stay where
 * they are.
 *
 * Returns 0, or the same negative errno value on every rank after a message on stderr. With
 * -EBADMSG a trace was damaged, and the archive has what could be read; with any other, there is
 * no new archive. */
LITL_API int litl_mpi_merge(MPI_Comm comm, const char *archive, const char *trace);

#ifdef __cplusplus
}
#endif
#endif
