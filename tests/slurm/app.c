/* The job of every case. With MPI, each rank sends the next MESSAGES messages of 100 * (rank + 1)
 * bytes. Each then holds (rank + 1) * 1000000 + $APP_MARK bytes, makes the file ready.RANK.MARK,
 * and does as $APP_END says:
 *
 *   unset     ends
 *   wait      waits for a file named go
 *   stubborn  the same, and ignores SIGTERM
 *   crash     waits too, but then rank 3 dies of SIGSEGV and the others stay
 *   grow      rank 1 touches 300 MB more, and all wait
 *
 * It ends by printing how often it got SIGUSR2. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef SERIAL
#include <mpi.h>
#endif

#define MESSAGES 10

static void *volatile kept;
static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

static int number_in(const char *variable)
{
    const char *text = getenv(variable);

    return text ? (int)strtol(text, NULL, 10) : 0;
}

static __attribute__((noinline)) void hold(size_t size)
{
    kept = malloc(size);
}

static __attribute__((noinline)) void grow(void)
{
    for (int i = 0; i < 30; i++) {
        kept = malloc(10000000);
        memset(kept, 1, 10000000);
    }
}

#ifdef SERIAL
static int start(void)
{
    return number_in("SLURM_PROCID");
}

static void finish(void)
{
}
#else
static int start(void)
{
    static char out[10000], in[10000];
    int rank, size;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("rank %d of %d\n", rank, size);
    fflush(stdout);
    for (int i = 0; i < MESSAGES; i++)
        MPI_Sendrecv(out, 100 * (rank + 1), MPI_BYTE, (rank + 1) % size, i, in, sizeof in, MPI_BYTE,
                     (rank + size - 1) % size, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return rank;
}

static void finish(void)
{
    MPI_Finalize();
}
#endif

int main(void)
{
    const char *end = getenv("APP_END");
    int rank = start(), mark = number_in("APP_MARK");
    char name[64];

    hold((size_t)(rank + 1) * 1000000 + (size_t)mark);
    if (end && !strcmp(end, "stubborn"))
        signal(SIGTERM, SIG_IGN);
    signal(SIGUSR2, count_signal);
    snprintf(name, sizeof name, "ready.%d.%d", rank, mark);
    FILE *ready = fopen(name, "w");
    if (!ready || fclose(ready))
        return 1;
    if (end && !strcmp(end, "grow") && rank == 1)
        grow();
    while (end && access("go", F_OK))
        usleep(100000);
    while (end && !strcmp(end, "crash"))
        if (rank == 3)
            raise(SIGSEGV);
        else
            pause();
    finish();
    printf("signals %d\n", (int)signals);
    return 0;
}
