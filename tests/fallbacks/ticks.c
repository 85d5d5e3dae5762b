/* Records the numbers from 1 to COUNT in run.litl. Usage: ticks MODE COUNT
 *   stop     and stops
 *   kill     and is killed
 *   threads  each on a thread of its own, one after another, and prints the threads' ids
 *   fork     and then again in a child, and 0 in the parent
 *   malloc   records nothing itself, but keeps COUNT blocks of 12,345 bytes and maps 7 MiB */
#define _GNU_SOURCE 1
#include <litl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void tick(long first, long last)
{
    for (long number = first; number <= last; number++)
        LITL_EVENT("tick", LITL_INT("number", number));
}

static void *tick_once(void *number)
{
    tick(*(long *)number, *(long *)number);
    printf("%ld\n", (long)gettid());
    return NULL;
}

static int tick_on_threads(long count)
{
    pthread_t thread;

    for (long number = 1; number <= count; number++)
        if (pthread_create(&thread, NULL, tick_once, &number) || pthread_join(thread, NULL))
            return 1;
    return litl_stop() != 0;
}

static int tick_in_child(long count)
{
    int status = 1;
    pid_t child = fork();

    if (!child) {
        tick(1, count);
        return litl_stop() != 0;
    }
    waitpid(child, &status, 0);
    tick(0, 0);
    return litl_stop() || status;
}

static int allocate(long count)
{
    static void *volatile kept;

    while (count--)
        kept = malloc(12345);
    return !kept || mmap(NULL, 7 << 20, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0) == MAP_FAILED;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    if (!strcmp(argv[1], "malloc"))
        return allocate(count);
    if (litl_start("run.litl"))
        return 1;
    if (!strcmp(argv[1], "threads"))
        return tick_on_threads(count);
    tick(1, count);
    if (!strcmp(argv[1], "fork"))
        return tick_in_child(count);
    if (!strcmp(argv[1], "kill"))
        kill(getpid(), SIGKILL);
    return litl_stop() != 0;
}
