/* Prints the results of calls that a try in their place could change. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAY(call) (errno = 77, result = (call), printf(#call ": %d, errno %d\n", result, errno))

static const struct timespec past = {1, 0}, bad = {0, -1};
static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock;
static sem_t sem;
static int result;

static void *run(void *(*routine)(void *), void *argument)
{
    pthread_t thread;

    pthread_create(&thread, NULL, routine, argument);
    pthread_join(thread, &argument);
    return argument;
}

static void *lock_and_end(void *unused)
{
    SAY(pthread_mutex_lock(&mutex));
    return unused;
}

static void make_mutex(int type, int robustness, int protocol)
{
    pthread_mutexattr_t kind;

    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, type);
    pthread_mutexattr_setrobust(&kind, robustness);
    pthread_mutexattr_setprotocol(&kind, protocol);
    SAY(pthread_mutex_init(&mutex, &kind));
}

static void use_mutex(int type, int robustness, int protocol)
{
    make_mutex(type, robustness, protocol);
    SAY(pthread_mutex_clocklock(&mutex, CLOCK_PROCESS_CPUTIME_ID, &past));
    SAY(pthread_mutex_timedlock(&mutex, &bad));
    SAY(pthread_mutex_timedlock(&mutex, &past));
    if (type != PTHREAD_MUTEX_NORMAL)
        SAY(pthread_mutex_lock(&mutex));
    for (int i = type == PTHREAD_MUTEX_RECURSIVE ? 4 : 1; i--;)
        SAY(pthread_mutex_unlock(&mutex));
    if (robustness != PTHREAD_MUTEX_ROBUST)
        return;
    run(lock_and_end, NULL);
    SAY(pthread_mutex_lock(&mutex));
    SAY(pthread_mutex_unlock(&mutex));
    SAY(pthread_mutex_lock(&mutex));
    run(lock_and_end, NULL);
}

static void *write_once(void *unused)
{
    pthread_rwlock_wrlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
    return unused;
}

static void use_rwlock(void)
{
    pthread_t writer;

    rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    SAY(pthread_rwlock_timedrdlock(&rwlock, &bad));
    SAY(pthread_rwlock_clockwrlock(&rwlock, CLOCK_PROCESS_CPUTIME_ID, &past));
    SAY(pthread_rwlock_wrlock(&rwlock));
    SAY(pthread_rwlock_wrlock(&rwlock));
    SAY(pthread_rwlock_rdlock(&rwlock));
    SAY(pthread_rwlock_unlock(&rwlock));
    SAY(pthread_rwlock_rdlock(&rwlock));
    pthread_create(&writer, NULL, write_once, NULL);
    while (!pthread_rwlock_tryrdlock(&rwlock) && !pthread_rwlock_unlock(&rwlock))
        usleep(1000);
    SAY(pthread_rwlock_timedrdlock(&rwlock, &past));
    SAY(pthread_rwlock_unlock(&rwlock));
    pthread_join(writer, NULL);
}

static void *wait_cancelled(void *how)
{
    pthread_cancel(pthread_self());
    if (!strcmp(how, "plain"))
        sem_wait(&sem);
    else if (!strcmp(how, "timed"))
        sem_timedwait(&sem, &past);
    else if (!strcmp(how, "clocked"))
        sem_clockwait(&sem, CLOCK_MONOTONIC, &past);
    else if (!pthread_mutex_lock(&mutex) && !strcmp(how, "condition"))
        pthread_cond_wait(&(pthread_cond_t)PTHREAD_COND_INITIALIZER, &mutex);
    return NULL;
}

static void use_cancellation(void)
{
    static char ways[][10] = {"plain", "timed", "clocked", "mutex", "condition"};

    for (int i = 0; i < 5; i++) {
        make_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
        sem_init(&sem, 0, 1);
        SAY(run(wait_cancelled, ways[i]) == PTHREAD_CANCELED);
        SAY(sem_timedwait(&sem, &bad));
        SAY(sem_clockwait(&sem, CLOCK_PROCESS_CPUTIME_ID, &past));
        SAY(sem_timedwait(&sem, &past));
        SAY(sem_timedwait(&sem, &past));
    }
}

static pthread_mutex_t shared = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void take(void)
{
    pthread_mutex_lock(&shared);
}

static void give(void)
{
    pthread_mutex_unlock(&shared);
}

static void post(int number)
{
    (void)number;
    sem_post(&sem);
}

static void *count(void *unused)
{
    for (int i = 0; i < 20000; i++) {
        take();
        total++;
        give();
        free(malloc(100000));
    }
    return unused;
}

/* Locks in an allocator, around forks and beside signals. */
static void contend(void)
{
    pthread_t threads[3];

    sem_init(&sem, 0, 0);
    signal(SIGALRM, post);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    pthread_atfork(take, give, give);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    for (int i = 0; i < 4; i++) {
        while (sem_wait(&sem))
            continue;
        if (!fork())
            _exit(run(count, NULL) != NULL);
        wait(&result);
        printf("child %d\n", result);
    }
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", total);
}

static void *stay_alone(void *unused)
{
    static pthread_mutex_t nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

    sem_init(&sem, 0, 0);
    for (int i = 0; i < 1000; i++) {
        result |= pthread_mutex_lock(&nested) | pthread_rwlock_rdlock(&rwlock);
        result |= sem_post(&sem);
        result |= sem_wait(&sem);
    }
    printf("%d\n", result);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "alone"))
        return run(stay_alone, NULL) != NULL;
    if (argc > 1) {
        contend();
        return 0;
    }
    for (int type = 0; type < 3; type++) {
        for (int robustness = 0; robustness < 2; robustness++) {
            use_mutex(type, robustness, PTHREAD_PRIO_NONE);
            if (type != PTHREAD_MUTEX_NORMAL)
                use_mutex(type, robustness, PTHREAD_PRIO_INHERIT);
        }
    }
    use_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_PROTECT);
    use_rwlock();
    use_cancellation();
    return 0;
}
