/* Never ends. Its argument says how its four ranks, or its threads, block each other. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t barrier;

static void *lock_both(void *is_reversed)
{
    pthread_mutex_lock(&mutexes[!!is_reversed]);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&mutexes[!is_reversed]);
    return NULL;
}

static void block_in_a_ring(int rank)
{
    MPI_Request requests[2];
    int in[2] = {0};

    if (rank == 0) {
        MPI_Recv(in, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Ssend(in, 1, MPI_INT, 2, 1, MPI_COMM_WORLD);
    } else if (rank == 2) {
        MPI_Irecv(in, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(in + 1, 1, MPI_INT, 3, 2, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Send(in, 1, MPI_INT, 2, 2, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int rank;

    if (!strcmp(argv[1], "mutexes")) {
        pthread_barrier_init(&barrier, NULL, 2);
        pthread_create(&thread, NULL, lock_both, &thread);
        lock_both(NULL);
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!strcmp(argv[1], "ring"))
        block_in_a_ring(rank);
    else if (rank == 2)
        pause();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
