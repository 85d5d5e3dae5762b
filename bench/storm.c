/* Threads that do nothing but allocate and free. Usage: storm THREADS ALLOCATIONS_EACH */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SLOTS = 256, MAX_THREADS = 64 };

static size_t allocations;

/* Each level has two calls, so there are 2^depth stacks. The writes keep the calls from being
 * jumps. */
static __attribute__((noinline)) char *make(unsigned depth, uint64_t path, size_t size)
{
    char *block;

    if (!depth) {
        if (!(block = malloc(size)))
            exit(1);
        block[0] = 0;
    } else if (path & 1) {
        block = make(depth - 1, path >> 1, size);
        block[1] = 1;
    } else {
        block = make(depth - 1, path >> 2, size + 8);
        block[2] = 2;
    }
    return block;
}

static void *work(void *result)
{
    char *slots[SLOTS] = {0};
    uint64_t state = 1;
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (size_t i = 0; i < allocations; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        free(slots[state >> 56]);
        slots[state >> 56] = make(4, state >> 40, 16 + (state >> 32 & 7) * 24);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    for (size_t i = 0; i < SLOTS; i++)
        free(slots[i]);
    *(double *)result =
        (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
    return NULL;
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    pthread_t threads[MAX_THREADS];
    double seconds[MAX_THREADS], sum = 0;

    if (!count || count > MAX_THREADS || !(allocations = strtoul(argv[2], NULL, 10))) {
        fputs("usage: storm THREADS ALLOCATIONS_EACH\n", stderr);
        return 2;
    }
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, &seconds[i]))
            return 1;
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum += seconds[i];
    }
    printf("ns_each %.2f\n", sum * 1e9 / (double)(count * allocations));
    return 0;
}
