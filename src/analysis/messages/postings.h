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

#endif
