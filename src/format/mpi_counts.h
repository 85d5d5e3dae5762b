/* The instant event `mpi_count`, which keeps the ranks' calls paired when their traces start at
 * different times. It stands for `count` calls that had ended before the kept part, and takes their
 * places in the order of its process. A field that does not apply is MPI_COUNT_NONE. By
 * `operation`:
 *
 * - MPI_OP_SEND, MPI_OP_RECEIVE: messages on comm, peer and tag. With a `digest` other than 0, all
 *   earlier ones on comm and peer, whose mpi_tag_digest add up to that. Where a sender's sum equals
 *   its receiver's, they have had the same tags equally often.
 * - MPI_OP_BARRIER: the collective calls on comm, with those that make communicators, windows and
 *   files. MPI_OP_WIN_FENCE: those on a window, or on comm's freed ones. MPI_OP_FILE_SYNC: those on
 * a file. MPI_OP_COMM_FREE and MPI_OP_FILE_CLOSE: that call.
 * - MPI_OP_WIN_POST, MPI_OP_WIN_START: whole epochs on a window with that peer.
 * - MPI_OP_PARTITIONED_SEND, MPI_OP_PARTITIONED_RECEIVE: the starts of `request`; without one,
 *   requests that were made on comm, peer and tag, and freed.
 * - Unless `count` is 0, MPI_OP_OTHER: a collective call has failed. MPI_OP_PCONTROL: recording has
 *   been paused. MPI_OP_SKIPPED: the counts are lost.
 *
 * Digests and lost counts come before the process's first call that has ended. */
#ifndef FORMAT_MPI_COUNTS_H
#define FORMAT_MPI_COUNTS_H

#include <stdint.h>

#include "format/mpi_events.h"

#define MPI_COUNT_ID 0x7fffffffu /* of its definition; no recorder gives that out */

enum {
    MPI_COUNT_NONE = -1, /* as `count`: calls may have taken places or not */
    MPI_COUNT_ANY = -3   /* a wildcard whose value never became known */
};

/* The field that tells apart the counts of an operation, besides comm and peer. */
static inline enum mpi_field mpi_count_field(unsigned operation)
{
    return operation >= MPI_OP_FILE_OPEN && operation <= MPI_OP_FILE_OTHER  ? MPI_FIELD_FILE
           : operation >= MPI_OP_WIN_CREATE && operation <= MPI_OP_WIN_SYNC ? MPI_FIELD_WINDOW
                                                                            : MPI_FIELD_TAG;
}

static inline uint64_t mpi_tag_digest(int64_t tag)
{
    uint64_t digest = (uint64_t)tag + 0x9e3779b97f4a7c15u;

    digest = (digest ^ digest >> 30) * 0xbf58476d1ce4e5b9u;
    digest = (digest ^ digest >> 27) * 0x94d049bb133111ebu;
    return digest ^ digest >> 31;
}

#endif
