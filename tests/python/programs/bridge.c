/* A library for Python to call, and to be called back from. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

void *volatile last;

void allocate(int size)
{
    last = malloc((size_t)size); /* the site */
    free(last);
}

void spin(int milliseconds)
{
    struct timespec start, now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int i = 0; i < 100000; i++)
            last = NULL;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 <
             milliseconds);
}

void inner_bridge(void (*callback)(void))
{
    callback();
    last = NULL;
}

void outer_bridge(void (*callback)(void))
{
    callback();
    last = (void *)callback;
}

static void *own_thread(void *callback)
{
    ((void (*)(void))callback)();
    return NULL;
}

void on_own_thread(void *callback)
{
    pthread_t thread;

    pthread_create(&thread, NULL, own_thread, callback);
    pthread_join(thread, NULL);
}
