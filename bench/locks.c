/* Prints the nanoseconds that one round of a lock or a parallel region takes, the least of several
 * batches. Usage: locks mutex|rwlock|semaphore|parallel ROUNDS */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BATCHES 10

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void run_batch(char kind, long rounds)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    sem_t semaphore;

    sem_init(&semaphore, 0, 1);
    for (long i = 0; kind == 'm' && i < rounds; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    for (long i = 0; kind == 'r' && i < rounds; i++) {
        pthread_rwlock_rdlock(&rwlock);
        pthread_rwlock_unlock(&rwlock);
    }
    for (long i = 0; kind == 's' && i < rounds; i++) {
        sem_wait(&semaphore);
        sem_post(&semaphore);
    }
    for (long i = 0; kind == 'p' && i < rounds; i++) {
#pragma omp parallel num_threads(2)
        __asm__ volatile("");
    }
}

/* In a second thread, since the C library's locks are cheaper while there is only one. */
static void *measure(void *arguments)
{
    char **argv = arguments;
    long rounds = strtol(argv[2], NULL, 10);
    double least = 1e18;

    for (int i = 0; i < BATCHES; i++) {
        double start = now();

        run_batch(argv[1][0], rounds / BATCHES);
        double time = now() - start;
        least = time < least ? time : least;
    }
    printf("%f\n", least * BATCHES / (double)rounds);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    return argc != 3 || pthread_create(&thread, NULL, measure, argv) || pthread_join(thread, NULL);
}
