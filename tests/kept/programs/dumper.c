/* Saves dumps of its own trace. Each line of stdout has a dump's name, and for each worker how many
 * of its numbered events had been recorded before that dump was asked for. */
#include <errno.h>
#include <litl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define WORKERS 2
#define DUMPERS 2
#define ROUNDS 3

static atomic_long done[WORKERS], allowed;
static atomic_bool is_over;
static void *_Atomic handed;
static long stride;
static long lead;

/* Each frees the other's blocks, so a dump that ends at two times has a free without its block. */
static void *work(void *place)
{
    atomic_long *count = place;

    while (!is_over) {
        if (*count >= allowed) {
            usleep(100);
            continue;
        }
        free(atomic_exchange(&handed, malloc(100)));
        LITL_EVENT("step", LITL_INT("worker", count - done), LITL_INT("number", *count));
        ++*count;
    }
    return NULL;
}

/* The workers have half a stride left to do when this returns. */
static void say_counts(const char *name)
{
    long wanted = atomic_fetch_add(&allowed, stride) + stride / 2;

    while (done[0] < wanted || done[1] < wanted)
        sched_yield();
    printf("%s %ld %ld\n", name, (long)done[0], (long)done[1]);
}

/* A dump reads the trace with this. Letting the workers run ahead first has a ring overtake it. */
ssize_t pread(int fd, void *to, size_t size, off_t offset)
{
    if (lead && size > 1000) {
        long wanted = atomic_fetch_add(&allowed, lead) + lead;

        lead = 0;
        while (done[0] < wanted || done[1] < wanted)
            sched_yield();
    }
    return preadv(fd, &(struct iovec){to, size}, 1, offset);
}

static void *dump_in_turn(void *number)
{
    char name[32];

    for (int round = 0; round < ROUNDS; round++) {
        snprintf(name, sizeof name, "copy%d-%d.litl", (int)(size_t)number, round);
        say_counts(name);
        errno = EDOM;
        if (litl_dump(name) || errno != EDOM || litl_dump("shared.litl"))
            abort();
    }
    return NULL;
}

static void dump_by_calls(void)
{
    pthread_t dumpers[DUMPERS];

    for (size_t i = 0; i < DUMPERS; i++)
        pthread_create(&dumpers[i], NULL, dump_in_turn, (void *)i);
    for (size_t i = 0; i < DUMPERS; i++)
        pthread_join(dumpers[i], NULL);
}

/* By a little at first, and in the end by more than a lap. */
static void dump_overtaken(void)
{
    static const long eighths[DUMPERS * ROUNDS] = {1, 2, 2, 3, 4, 24};
    char name[32];

    for (int round = 0; round < DUMPERS * ROUNDS; round++) {
        snprintf(name, sizeof name, "copy%d.litl", round);
        say_counts(name);
        lead = stride / 8 * eighths[round];
        if (litl_dump(name))
            abort();
    }
}

static void dump_by_signals(const pthread_t *workers)
{
    char name[32];

    for (int round = 0; round < DUMPERS * ROUNDS; round++) {
        snprintf(name, sizeof name, "dump%d.run.litl", round + 1);
        say_counts(name);
        pthread_kill(workers[round % WORKERS], SIGUSR1);
        while (access(name, F_OK))
            sched_yield();
    }
}

/* Says that it is ready, and runs until there is a file "stop". */
static int wait_to_be_stopped(void)
{
    char name[32];

    LITL_BEGIN("waiting");
    snprintf(name, sizeof name, "ready.%d", (int)getpid());
    fclose(fopen(name, "w"));
    while (access("stop", F_OK))
        usleep(2000);
    LITL_END("waiting");
    return 0;
}

static int dump_to_each(char **names)
{
    for (; *names; names++) {
        LITL_EVENT("before");
        printf("%s\n", strerror(-litl_dump(*names)));
    }
    return 0;
}

int main(int argc, char **argv)
{
    pthread_t workers[WORKERS];

    if (argc < 2 || litl_start("run.litl"))
        return 1;
    if (!strcmp(argv[1], "wait"))
        return wait_to_be_stopped() || litl_stop();
    if (!strcmp(argv[1], "names"))
        return dump_to_each(argv + 2) || litl_stop() || dump_to_each((char *[]){"late", NULL});
    stride = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    for (size_t i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, &done[i]);
    if (!strcmp(argv[1], "calls"))
        dump_by_calls();
    else if (!strcmp(argv[1], "overtaken"))
        dump_overtaken();
    else
        dump_by_signals(workers);
    is_over = true;
    for (size_t i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("run.litl %ld %ld\n", (long)done[0], (long)done[1]);
    return litl_stop();
}
