/* Threads that free and reallocate each other's blocks, of 1100 to 3147 bytes, or share addresses
 * of mappings. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "say.h"

enum { THREADS = 4, ROUNDS = 100000, FORKS = 30 };

static void *_Atomic shared[16];
static atomic_bool goes_on;

static void *trade(void *seed)
{
    unsigned state = (unsigned)(uintptr_t)seed;

    for (int round = 0; round < ROUNDS || goes_on; round++) {
        unsigned choice = (unsigned)rand_r(&state);
        size_t size = 1100 + (choice >> 8) % 2048;
        void *block = atomic_exchange(&shared[choice % COUNT(shared)], NULL);

        if (choice & 16) {
            block = realloc(block, size); /* NOLINT(bugprone-suspicious-realloc-usage) */
        } else {
            free(block);
            block = malloc(size);
        }
        free(atomic_exchange(&shared[(choice >> 5) % COUNT(shared)], block));
        if (round > ROUNDS)
            usleep(100);
    }
    return NULL;
}

static void *move_mappings(void *unused)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    for (size_t round = 0; round < 4000; round++) {
        size_t size = (2 + round % 7) * page;
        void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        start = mremap(start, size, 3 * size, MREMAP_MAYMOVE);
        REQUIRE(mremap(start, 3 * size, page, 0) == start && !munmap(start, page));
    }
    return unused;
}

static void run_threads(void *(*work)(void *), int forks)
{
    pthread_t threads[THREADS];
    int status;

    goes_on = forks;
    for (uintptr_t i = 0; i < THREADS; i++)
        REQUIRE(!pthread_create(&threads[i], NULL, work, (void *)(i + 1)));
    for (int i = 0; i < forks; i++) {
        void *inherited = malloc(9500);

        if (!fork()) {
            free(realloc(inherited, 9501));
            exit(0);
        }
        free(inherited);
        REQUIRE(wait(&status) > 0 && !status);
    }
    goes_on = false;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT(shared); i++)
        free(shared[i]);
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];

    run_threads(strcmp(name, "mappings") ? trade : move_mappings,
                strcmp(name, "forks") ? 0 : FORKS);
    return 0;
}
