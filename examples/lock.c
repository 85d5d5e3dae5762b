/* A thread that gives up on a mutex, whose holder is waiting for that thread to end. */
#include <pthread.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused)
{
    const struct timespec deadline = {.tv_sec = time(NULL) + 1};

    if (!pthread_mutex_timedlock(&mutex, &deadline))
        pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t worker;

    pthread_mutex_lock(&mutex);
    if (pthread_create(&worker, NULL, work, NULL))
        return 1;
    pthread_join(worker, NULL);
    return pthread_mutex_unlock(&mutex);
}
