/* Records a long run of spans as fast as it can, and prints the nanoseconds for each event. It then
 * records one event every 10 ms, until stdin is closed. Usage: ticker FILE EVENTS */
#include <litl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    long events = argc == 3 ? atol(argv[2]) : 0;

    if (!events || litl_start(argv[1]))
        return 1;
    double start = now();
    for (long i = 0; i < events / 2; i++) {
        LITL_BEGIN("step", LITL_INT("number", i));
        LITL_END("step");
    }
    printf("ns_each %.2f\n", (now() - start) / (double)events);
    fflush(stdout);
    while (!poll(&(struct pollfd){0, POLLIN, 0}, 1, 10))
        LITL_EVENT("tick");
    return litl_stop() != 0;
}
