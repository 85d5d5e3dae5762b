/* What messages.c and postings.c share. */
#ifndef ANALYSIS_MESSAGES_POSTINGS_H
#define ANALYSIS_MESSAGES_POSTINGS_H

#include "analysis/messages/messages.h"

struct mpi_thread {
    const struct thread *thread;
    struct mpi_rank *rank; /* null if its process is not wanted */
    call_stack_t calls;
    VEC(struct posting *) started; /* by the MPI_Start or MPI_Startall that is open */
};

/* Takes an MPI event of `messages->latest`. */
void postings_take(struct messages *messages, const litl_event_t *event, struct traced_call *call);

/* Adds to the partitioned requests that a rank has made on the call's comm, peer and tag, and gives
 * how many there are. */
uintptr_t postings_count_partitioned(struct channels *channels, struct mpi_rank *rank,
                                     const struct traced_call *call, bool is_send, uint64_t more);

/* As format/mpi_counts.h has them. */
struct earlier_calls {
    bool is_receive;
    int64_t comm, peer, tag, count, digest;
    uint64_t partition;
};

/* counts.c. The second takes an MPI_OP_COUNT. */
void counts_post(struct channels *channels, struct mpi_rank *rank, struct earlier_calls calls);
void counts_take(struct channels *channels, struct mpi_rank *rank, const struct traced_call *call);

#endif
