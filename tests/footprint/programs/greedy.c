/* Usage: greedy THREADS BLOCKS SPARE_KIB. Leaves itself that much address space beyond what it has,
 * and has its threads allocate and free blocks of 4321 bytes. Prints how many KiB it can then map.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define PIECE (64 << 10)

static pthread_barrier_t barrier;
static long blocks;

static void *work(void *unused)
{
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < blocks; i++)
        free(malloc(4321));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void limit_addresses(long spare)
{
    FILE *statm = fopen("/proc/self/statm", "r");
    char text[128];

    if (!statm || !fgets(text, sizeof text, statm))
        abort();
    rlim_t size = (rlim_t)(strtol(text, NULL, 10) * sysconf(_SC_PAGESIZE) + spare * 1024);
    if (setrlimit(RLIMIT_AS, &(struct rlimit){size, size}))
        abort();
}

int main(int argc, char **argv)
{
    static pthread_t threads[256];
    long count = argc == 4 ? strtol(argv[1], NULL, 10) : -1, pieces = 0;

    if (count < 0 || count > 256)
        return 2;
    blocks = strtol(argv[2], NULL, 10);
    mallopt(M_ARENA_MAX, 1);
    setvbuf(stdout, NULL, _IONBF, 0);
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL))
            return 3;
    limit_addresses(strtol(argv[3], NULL, 10));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    while (mmap(NULL, PIECE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        pieces++;
    printf("%ld\n", pieces * PIECE / 1024);
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
