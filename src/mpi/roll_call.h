/* Finds out whether every rank of the job has liblitl-mpi. */
#ifndef MPI_ROLL_CALL_H
#define MPI_ROLL_CALL_H

#include <stdbool.h>
#include <stdint.h>

/* Call straight after MPI_Init. False once an answer has taken `patience` nanoseconds. */
bool roll_call(int64_t patience);

#endif
