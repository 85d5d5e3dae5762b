/* liblitl-mpi's part in the life of a job. */
#ifndef MPI_JOB_H
#define MPI_JOB_H

/* Measures the clocks again, and tells the traces. Collective over MPI_COMM_WORLD. */
void job_measure(void);

#endif
