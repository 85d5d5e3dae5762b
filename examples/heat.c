/* An MPI job with two faults to find: rank 2 has four times the work, and every step leaks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 256, POINTS = SIDE * SIDE, STEPS = 12, SWEEPS = 30, REFINED_RANK = 2 };

static double *history[STEPS];

/* The first and last rows belong to the neighbours. */
static void exchange_edges(double *field, int rank, int size)
{
    int above = (rank + size - 1) % size, below = (rank + 1) % size;

    MPI_Sendrecv(field + SIDE, SIDE, MPI_DOUBLE, above, 0, field + POINTS - SIDE, SIDE, MPI_DOUBLE,
                 below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(field + POINTS - SIDE - SIDE, SIDE, MPI_DOUBLE, below, 1, field, SIDE, MPI_DOUBLE,
                 above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void relax(double *field, int sweeps)
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int i = SIDE; i < POINTS - SIDE; i++)
            field[i] = (1 + field[i - 1] + field[i + 1] + field[i - SIDE] + field[i + SIDE]) / 5;
}

/* The leak: nothing frees the history. */
static void save_history(int step, const double *field)
{
    history[step] = malloc(POINTS * sizeof *field);
    if (history[step])
        memcpy(history[step], field, POINTS * sizeof *field);
}

int main(int argc, char **argv)
{
    static double field[POINTS];
    int rank, size;
    double hottest = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < STEPS; step++) {
        exchange_edges(field, rank, size);
        relax(field, rank == REFINED_RANK ? 4 * SWEEPS : SWEEPS); /* the imbalance */
        save_history(step, field);
        MPI_Allreduce(&field[POINTS / 2], &hottest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    if (!rank)
        printf("%g in the middle\n", hottest);
    return MPI_Finalize();
}
