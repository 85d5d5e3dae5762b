/* A process for attach.py to attach to. For each line "cost" it prints the nanoseconds of a round
 * of calls that the tracers hook. After "gap" it makes such calls until the next line, and prints
 * the longest time that passed between two rounds, in milliseconds. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#define ROUNDS 20000

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The larger block, the mutex and the stream all take slower paths in a process with threads. */
static void call_each(FILE *zeros)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    void *volatile small = malloc(32), *volatile large = malloc(2000);

    pthread_mutex_lock(&mutex);
    getc(zeros);
    pthread_mutex_unlock(&mutex);
    free(large);
    free(small);
}

static double least_cost(FILE *zeros)
{
    double least = 1e9;

    for (int attempt = 0; attempt < 40; attempt++) {
        double start = now_ns();

        for (int i = 0; i < ROUNDS; i++)
            call_each(zeros);
        double cost = (now_ns() - start) / ROUNDS;
        least = cost < least ? cost : least;
    }
    return least;
}

static double longest_gap(FILE *zeros)
{
    double longest = 0, last = now_ns();

    puts("begun");
    for (unsigned i = 0; i % 256 || !poll(&(struct pollfd){0, POLLIN, 0}, 1, 0); i++) {
        call_each(zeros);
        double now = now_ns();
        longest = now - last > longest ? now - last : longest;
        last = now;
    }
    return longest / 1e6;
}

int main(void)
{
    FILE *zeros = fopen("/dev/zero", "r");
    char line[16];

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setvbuf(stdout, NULL, _IOLBF, 0);
    while (zeros && fgets(line, sizeof line, stdin))
        if (*line != '\n')
            printf("%f\n", *line == 'c' ? least_cost(zeros) : longest_gap(zeros));
    return !zeros;
}
