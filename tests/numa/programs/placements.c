/* Places blocks on NUMA nodes in known ways, each from a function of its own. Four threads work on
 * processors 0 to 3, as far as they exist.
 *
 * Usage: placements team|away|idle|unbound */
#define _GNU_SOURCE
#include <linux/mempolicy.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define THREADS 4
#define ROWS 4096
#define SITE(name, size)                                     \
    __attribute__((noinline)) static char *name(void)        \
    {                                                        \
        char *volatile block = aligned_alloc(2 * MIB, size); \
        return block;                                        \
    }

SITE(serial, 32 * MIB)
SITE(parallel, 32 * MIB)
SITE(interleaved, 16 * MIB)
SITE(fast_memory, 16 * MIB)
SITE(own, 8 * MIB)
SITE(quarter_used, 32 * MIB)
SITE(small_pages, 4 * MIB)
SITE(output, 16 * MIB)

static char *shared, *volatile rows[ROWS];
static char static_serial[16 * MIB], static_parallel[16 * MIB];
static pthread_barrier_t barrier;

__attribute__((noinline)) static void make_rows(void)
{
    for (int i = 0; i < ROWS; i++)
        rows[i] = memset(malloc(4000), 1, 4000);
}

static char *fill(char *block, size_t size)
{
    char *volatile kept = memset(block, 1, size);

    return kept;
}

static char *with_policy(char *block, size_t size, int mode, unsigned long nodes)
{
    syscall(SYS_mbind, block, size, mode, &nodes, 64, 0);
    return fill(block, size);
}

static void bind_to(long processor)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(processor, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static void work_until(long milliseconds)
{
    struct timespec used = {0};

    while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static long work_time = 50;

static void take_part(long number)
{
    bind_to(number);
    fill(shared + 8 * MIB * (size_t)number, 8 * MIB);
    fill(static_parallel + 4 * MIB * (size_t)number, 4 * MIB);
    fill(own(), 8 * MIB);
    work_until(work_time);
    pthread_barrier_wait(&barrier);
}

static void *run_thread(void *number)
{
    take_part((long)number);
    pause();
    return NULL;
}

static void run_team(void)
{
    char *unused = quarter_used(), *small = small_pages();
    pthread_t thread;

    bind_to(0);
    fill(serial(), 32 * MIB);
    fill(static_serial, sizeof static_serial);
    make_rows();
    with_policy(interleaved(), 16 * MIB, MPOL_INTERLEAVE, 3);
    with_policy(fast_memory(), 16 * MIB, MPOL_BIND, 4);
    madvise(small, 4 * MIB, MADV_NOHUGEPAGE);
    fill(small, 4 * MIB);
    madvise(unused, 32 * MIB, MADV_NOHUGEPAGE);
    with_policy(unused, 8 * MIB, MPOL_INTERLEAVE, 3);
    shared = parallel();
    pthread_barrier_init(&barrier, NULL, THREADS);
    /* The others are to count as working, however long an emulator has taken so far. */
    work_time += clock() / (CLOCKS_PER_SEC / 1000);
    for (long number = 1; number < THREADS; number++)
        pthread_create(&thread, NULL, run_thread, (void *)number);
    take_part(0);
    fill(output(), 16 * MIB);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (!strcmp(argv[1], "team")) {
        run_team();
    } else if (!strcmp(argv[1], "away")) {
        bind_to(2);
        fill(serial(), 32 * MIB);
        bind_to(0);
    } else if (!strcmp(argv[1], "idle")) {
        /* The kernel's NUMA balancing has then marked all the pages. */
        bind_to(0);
        fill(serial(), 32 * MIB);
        make_rows();
        work_until(clock() / (CLOCKS_PER_SEC / 1000) + 3000);
    } else {
        fill(serial(), 32 * MIB);
    }
    return 0;
}
