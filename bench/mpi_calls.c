/* The time that a tracer adds to MPI calls, on one rank. Batches of PMPI calls, which no tracer
 * sees, take turns with traced ones. Usage: mpi_calls exchange|steps|allreduce|poll ROUNDS
 * [threads] */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "counter.h"

#define BATCH 5000

static double sent[4] = {1, 2, 3, 4}, got[4];
static MPI_Request pending;
static int step;

#define LOOPS(P)                                                                  \
    static void P##exchange(void)                                                 \
    {                                                                             \
        MPI_Request requests[2];                                                  \
                                                                                  \
        for (int i = 0; i < BATCH; i++) {                                         \
            P##Irecv(got, 4, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &requests[0]);     \
            P##Isend(sent, 4, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &requests[1]);    \
            P##Waitall(2, requests, MPI_STATUSES_IGNORE);                         \
        }                                                                         \
    }                                                                             \
    static void P##steps(void)                                                    \
    {                                                                             \
        MPI_Request requests[2];                                                  \
                                                                                  \
        for (int i = 0; i < BATCH; i++, step++) {                                 \
            P##Irecv(got, 4, MPI_DOUBLE, 0, step, MPI_COMM_WORLD, &requests[0]);  \
            P##Isend(sent, 4, MPI_DOUBLE, 0, step, MPI_COMM_WORLD, &requests[1]); \
            P##Waitall(2, requests, MPI_STATUSES_IGNORE);                         \
        }                                                                         \
    }                                                                             \
    static void P##allreduce(void)                                                \
    {                                                                             \
        for (int i = 0; i < 3 * BATCH; i++)                                       \
            P##Allreduce(sent, got, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);      \
    }                                                                             \
    static void P##poll(void)                                                     \
    {                                                                             \
        for (int i = 0, flag; i < 3 * BATCH; i++)                                 \
            P##Test(&pending, &flag, MPI_STATUS_IGNORE);                          \
    }
LOOPS(MPI_)
LOOPS(PMPI_)

static void read_counter_twice(void)
{
    for (int i = 0; i < 2 * 3 * BATCH; i++)
        __asm__ volatile("" : : "r"(counter()));
}

static double cpu_ns(void (*run)(void))
{
    struct timespec before, after;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
    run();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
    return (double)(after.tv_sec - before.tv_sec) * 1e9 + (double)(after.tv_nsec - before.tv_nsec);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*traced)(void), (*plain)(void);
    } loops[] = {{"exchange", MPI_exchange, PMPI_exchange},
                 {"steps", MPI_steps, PMPI_steps},
                 {"allreduce", MPI_allreduce, PMPI_allreduce},
                 {"poll", MPI_poll, PMPI_poll}};
    double traced = 0, plain = 0, floor = 0;
    long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    int level, chosen = 0;

    while (rounds && chosen < 3 && strcmp(argv[1], loops[chosen].name) != 0)
        chosen++;
    MPI_Init_thread(NULL, NULL, argc > 3 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Irecv(got, 4, MPI_DOUBLE, 0, 2, MPI_COMM_SELF, &pending);
    for (long round = 0; round < rounds; round++) {
        plain += cpu_ns(loops[chosen].plain);
        traced += cpu_ns(loops[chosen].traced);
        floor += cpu_ns(read_counter_twice);
    }
    MPI_Send(sent, 4, MPI_DOUBLE, 0, 2, MPI_COMM_SELF);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    double calls = 3.0 * BATCH * (double)rounds;
    printf("calls %.0f\nadded_ns %.2f\nfloor_ns %.2f\n", calls, (traced - plain) / calls,
           floor / calls);
    return MPI_Finalize() || got[3] != 4;
}
