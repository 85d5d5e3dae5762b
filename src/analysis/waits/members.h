/* Who takes part in a collective call, and who needs whom in it. */
#ifndef ANALYSIS_WAITS_MEMBERS_H
#define ANALYSIS_WAITS_MEMBERS_H

#include "analysis/messages/ranks.h"
#include "format/mpi_events.h"

#define GROUP_OF_JOB (-1) /* in place of a communicator's id, for MPI_Finalize */

enum collective_shape { SHAPE_NONE, SHAPE_ALL, SHAPE_FROM_ROOT, SHAPE_TO_ROOT };

static inline enum collective_shape collective_shape(unsigned operation)
{
    if (operation == MPI_OP_BCAST || operation == MPI_OP_SCATTER || operation == MPI_OP_SCATTERV)
        return SHAPE_FROM_ROOT;
    if (operation == MPI_OP_REDUCE || operation == MPI_OP_GATHER || operation == MPI_OP_GATHERV)
        return SHAPE_TO_ROOT;
    return mpi_is_collective(operation) || operation == MPI_OP_FINALIZE ||
                   operation == MPI_OP_COMM_CREATE || operation == MPI_OP_COMM_FREE ||
                   operation == MPI_OP_WIN_CREATE || operation == MPI_OP_WIN_FENCE ||
                   operation == MPI_OP_WIN_FREE || operation == MPI_OP_FILE_OPEN ||
                   mpi_is_file_collective(operation)
               ? SHAPE_ALL
               : SHAPE_NONE;
}

/* The ranks that make a series of collective calls in one order: those of a communicator, or of a
 * window or file on it. */
struct group_name {
    int64_t comm;
    uint64_t key; /* unique in a trace set */
};

static inline uint64_t group_key(const struct mpi_rank *rank, enum mpi_field object, bool is_close,
                                 int64_t id)
{
    return key_with(key_with(0, (uint64_t)rank->job << 8 | object << 1 | is_close), (uint64_t)id);
}

/* False if the call is in no such series. */
static inline bool group_name_of(const struct mpi_rank *rank, unsigned operation,
                                 const struct traced_call *call, struct group_name *name)
{
    bool is_finalize = operation == MPI_OP_FINALIZE;
    enum mpi_field object = mpi_is_file_collective(operation) ? MPI_FIELD_FILE
                            : operation == MPI_OP_WIN_FENCE || operation == MPI_OP_WIN_FREE
                                ? MPI_FIELD_WINDOW
                                : MPI_FIELD_COMM;
    /* A pause does not count a file's calls. Its close, or a communicator's, is a series of one,
     * and so needs no count. */
    bool is_close = operation == MPI_OP_FILE_CLOSE || operation == MPI_OP_COMM_FREE;

    if (!collective_shape(operation) || (object == MPI_FIELD_FILE && !is_close && rank->was_paused))
        return false;
    name->comm = is_finalize ? GROUP_OF_JOB : call_number(call, MPI_FIELD_COMM, -1);
    name->key = group_key(rank, object, is_close,
                          is_finalize ? GROUP_OF_JOB : call_number(call, object, -1));
    return is_finalize || name->comm >= 0;
}

/* How many calls of a series an MPI_OP_SKIPPED or MPI_OP_COUNT stands for. */
static inline uint64_t group_skipped(const struct mpi_rank *rank, const struct traced_call *call,
                                     struct group_name *name)
{
    unsigned operation = (unsigned)call_number(call, MPI_FIELD_OPERATION, 0);

    return group_name_of(rank, operation, call, name)
               ? (uint64_t)MAX(call_number(call, MPI_FIELD_COUNT, 0), 0)
               : 0;
}

static inline uint64_t member_key(struct group_name name, const struct mpi_rank *rank)
{
    return name.key + rank->index;
}

/* Hears of a member that the trace has. The second group is an intercommunicator's other one. */
typedef void member_fn(void *context, const struct mpi_rank *member, bool is_in_second);

/* Gives how many members there are, with those that the trace lacks, by the list that `own` has
 * given; 0 if it has given none. */
size_t group_visit(const struct ranks *ranks, const struct mpi_rank *own, struct group_name name,
                   member_fn *function, void *context);

/* Where a rank is in the list; -1 if it is not. */
int64_t communicator_place(const struct communicator *comm, int64_t number);

#endif
