/* Usage: idle THREADS BLOCKS. Each thread allocates and frees that many blocks of 4321 bytes, and
 * waits. Prints the KiB of addresses, resident memory and side files, and the count of mappings.
 * With IN_TURN set, a thread starts only when the one before it waits. */
#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static sem_t has_worked;
static long blocks;

static void *work(void *unused)
{
    for (long i = 0; i < blocks; i++)
        free(malloc(4321));
    sem_post(&has_worked);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static int report(void)
{
    FILE *statm = fopen("/proc/self/statm", "r"), *maps = fopen("/proc/self/maps", "r");
    long page = sysconf(_SC_PAGESIZE) / 1024, disk = 0, mappings = 0;
    char text[128], *rest;
    struct stat status;
    glob_t sides = {0};

    if (!statm || !maps || !fgets(text, sizeof text, statm))
        return 1;
    for (int letter; (letter = getc(maps)) != EOF;)
        mappings += letter == '\n';
    glob("*.buffers", 0, NULL, &sides);
    for (size_t i = 0; i < sides.gl_pathc; i++)
        disk += stat(sides.gl_pathv[i], &status) ? 0 : (long)status.st_blocks / 2;
    long addresses = strtol(text, &rest, 10) * page;
    printf("%ld %ld %ld %ld\n", addresses, strtol(rest, NULL, 10) * page, disk, mappings);
    return 0;
}

int main(int argc, char **argv)
{
    static pthread_t threads[40000];
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : -1;
    pthread_attr_t attributes;

    if (count < 0 || count > 40000)
        return 2;
    blocks = strtol(argv[2], NULL, 10);
    mallopt(M_ARENA_MAX, 1); /* or their number, at 64 MiB each, would vary from run to run */
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    sem_init(&has_worked, 0, 0);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], &attributes, work, NULL) ||
            (getenv("IN_TURN") && sem_wait(&has_worked)))
            return 3;
    pthread_barrier_wait(&barrier);
    int status = report();
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return status;
}
