/* Workers as the ranks of MPI_COMM_WORLD, for programs that are linked with MPI. One thread of each
 * calls these and the exchanges. An error of MPI itself ends the job. */
#ifndef BASE_WORKERS_MPI_H
#define BASE_WORKERS_MPI_H

#include "base/report_log.h"
#include "base/table.h"
#include "base/workers.h"

struct mpi_link;

/* What all the `struct workers` of one rank share. It must not move. */
struct mpi_workers {
    unsigned index, count;
    struct packet *packets;
    struct mpi_link *links;
    void *requests;
    size_t piece_size; /* the most bytes in one message */
    int failure;       /* that has ended the exchanges, or 0 */

    struct report_log log;  /* of messages for worker 0 */
    struct report shown;    /* on worker 0, where they go */
    struct table own_notes; /* by their hashes */
    bool is_relaying;
};

/* All call it, after MPI_Init. Gives false in all if any is out of memory. */
bool mpi_workers_open(struct mpi_workers *all);

/* From now on the report's messages reach the user through worker 0, in the order of the workers,
 * at each exchange. A note that worker 0 has given itself is not repeated. On worker 0, all reports
 * must have the same function and context. */
void mpi_workers_attach(struct mpi_workers *all, struct workers *workers, struct report *report);

/* The last exchange, unless one has failed. A worker may call it at any time: the others' next
 * exchange then fails. Gives the first failure. */
int mpi_workers_leave(struct workers *workers, int result);
void mpi_workers_close(struct mpi_workers *all);

/* All call it. This worker's share of the cores that it may use, which is at least 1. */
unsigned mpi_workers_cores(void);

#endif
