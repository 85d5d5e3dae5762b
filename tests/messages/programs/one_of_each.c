/* For three ranks: one call of each kind that has records of its own in OTF2. */
#include <fcntl.h>
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static int me, words[64];

static void collectives(MPI_Comm backwards)
{
    MPI_Request request;

    MPI_Bcast(words, 5, MPI_INT, 0, backwards);
    MPI_Ireduce(words, words + 32, 3, MPI_INT, MPI_SUM, 2, backwards, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    /* A send that fails is no message. */
    MPI_Comm_set_errhandler(backwards, MPI_ERRORS_RETURN);
    MPI_Send(words, 1, MPI_INT, 0, -5, backwards);
}

static void one_sided(MPI_Comm backwards)
{
    MPI_Group all;
    MPI_Win window;
    int *base;

    MPI_Win_allocate(256, 4, MPI_INFO_NULL, backwards, &base, &window);
    MPI_Win_fence(0, window);
    if (me == 0)
        MPI_Put(words, 7, MPI_INT, 0, 0, 7, MPI_INT, window);
    MPI_Win_fence(0, window);
    if (me == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
        MPI_Get(words, 9, MPI_INT, 2, 0, 9, MPI_INT, window);
        MPI_Win_unlock(2, window);
    }
    MPI_Barrier(backwards);
    MPI_Comm_group(backwards, &all);
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    MPI_Accumulate(words, 2, MPI_INT, 1, 0, 2, MPI_INT, MPI_SUM, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Win_free(&window);
}

static void mpi_file(void)
{
    MPI_Request request;
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "shared.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, 44 * (MPI_Offset)me, words, 11, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, 44 * (MPI_Offset)me, words, 6, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_File_open(MPI_COMM_WORLD, "./shared.bin", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_close(&file);
}

static void *own_file(void *result)
{
    int fd = open("own.bin", O_CREAT | O_WRONLY | O_TRUNC, 0600);
    FILE *stream;

    if (write(fd, words, 123) != 123 || close(fd) || !(stream = fopen("own.bin", "r")) ||
        fread(words, 1, 200, stream) != 123 || fclose(stream))
        MPI_Abort(MPI_COMM_WORLD, 1);
    return result;
}

static void teams(void)
{
    for (int size = 2; size <= 3; size++) {
#pragma omp parallel num_threads(size)
        {
#pragma omp critical
            words[0]++;
#pragma omp task
            words[1 + omp_get_thread_num()]++;
        }
    }
}

static __attribute__((noinline)) void burn(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

int main(int argc, char **argv)
{
    MPI_Comm backwards;
    pthread_t thread;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &backwards);
    collectives(backwards);
    one_sided(backwards);
    mpi_file();
    if (me == 1) {
        pthread_create(&thread, NULL, own_file, NULL);
        pthread_join(thread, NULL);
        teams();
        burn();
    }
    return MPI_Finalize();
}
