/* Keeps every module busy, while ever new stacks push the old ones out of a ring.
 * Usage: modules ROUNDS. With WITH_MPI it runs on two ranks. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define APART __attribute__((noinline))

void *volatile kept;
static volatile int sink;

static __attribute__((no_instrument_function)) APART void scatter(unsigned path, int depth)
{
    if (!depth)
        free(malloc(10));
    else if (path & 1)
        scatter(path >> 1, depth - 1), sink = 1;
    else
        scatter(path >> 1, depth - 1), sink = 2;
}

static void *idle(void *nothing)
{
    return nothing;
}

/* It comes only at the start and near the end, so the ids of its calls are old by then. */
static APART void seldom(int fd)
{
    pthread_t thread;
    clock_t start = clock();

#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
    } pthread_create(&thread, NULL, idle, NULL);
    pthread_join(thread, NULL);
    if (write(fd, "x", 1) != 1)
        exit(1);
    while (clock() - start < CLOCKS_PER_SEC / 20)
        for (int i = 0; i < 100000; i++)
            sink = i;
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
}

int main(int argc, char **argv)
{
    int fd = open("log", O_WRONLY | O_CREAT, 0600), rounds = argc > 1 ? atoi(argv[1]) : 0;

#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    kept = malloc(54321);
    for (int round = 0; round <= rounds; round++) {
        scatter((unsigned)round * 40503, 16);
        if (round == 0 || round == rounds)
            seldom(fd);
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
