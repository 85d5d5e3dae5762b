/* A tool that starts its trace from its wrapper of pthread_mutex_lock, and records each call.
 * With an argument, a handler that has removed itself ends the trace. */
#include <dlfcn.h>
#include <litl.h>
#include <pthread.h>
#include <signal.h>

static int (*real_lock)(pthread_mutex_t *);

static void start(void)
{
    *(void **)&real_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    litl_start("run.litl");
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start);
    LITL_COUNTER("lock", 1);
    return real_lock(mutex);
}

static void stop(int number)
{
    signal(number, SIG_DFL);
    litl_stop();
}

int main(int argc, char **argv)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

    (void)argv;
    pthread_mutex_lock(&mutex);
    if (argc < 2)
        return litl_stop();
    return sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stop}, NULL) || raise(SIGUSR1);
}
