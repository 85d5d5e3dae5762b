/* Records one kind of event, to the trace that LITL_OUTPUT names.
 * Usage: ring_cost events|spans|counters THREADS EVENTS_EACH */
#include <litl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 64 };

static uint64_t count;

static uint64_t next(uint64_t *state)
{
    return (*state = *state * 6364136223846793005u + 1442695040888963407u) >> 48;
}

static void *events(void *unused)
{
    for (uint64_t i = 0, state = 1; i < count; i++)
        LITL_EVENT("step", LITL_UINT("number", i), LITL_UINT("value", next(&state)));
    return unused;
}

static void *spans(void *unused)
{
    LITL_BEGIN("run");
    for (uint64_t i = 0, state = 1; i < count; i += 4) {
        LITL_BEGIN("step", LITL_UINT("number", i));
        LITL_BEGIN("solve", LITL_UINT("value", next(&state)));
        LITL_END("solve");
        LITL_END("step");
    }
    LITL_END("run");
    return unused;
}

static void *counters(void *unused)
{
    for (uint64_t i = 0, state = 1; i < count; i++)
        LITL_COUNTER("level", next(&state));
    return unused;
}

int main(int argc, char **argv)
{
    size_t thread_count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    pthread_t threads[MAX_THREADS];

    if (!thread_count || thread_count > MAX_THREADS || !(count = strtoull(argv[3], NULL, 10))) {
        fputs("usage: ring_cost events|spans|counters THREADS EVENTS_EACH\n", stderr);
        return 2;
    }
    void *(*work)(void *) = !strcmp(argv[1], "spans")      ? spans
                            : !strcmp(argv[1], "counters") ? counters
                                                           : events;
    if (litl_start(NULL))
        return 1;
    for (size_t i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL))
            return 1;
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return litl_stop() != 0;
}
