/* Makes each kind of wait once. The main thread lets the other go only when that sleeps, and prints
 * what the trace must say: the function, the waiter, the object and the holder. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, robust, inheriting;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t sem;
static mtx_t mtx;
static cnd_t cnd;
static struct timespec never = {.tv_sec = 0x7fff0000};
static atomic_int waiter;

#define OWN_MUTEX(m) \
    &m, pthread_mutex_lock(&m), pthread_mutex_unlock(&m), pthread_mutex_unlock(&m), 1
#define OWN_MTX &mtx, mtx_lock(&mtx), mtx_unlock(&mtx), mtx_unlock(&mtx), 1
#define OWN_RWLOCK(how, is_known)                                           \
    &rwlock, pthread_rwlock_##how(&rwlock), pthread_rwlock_unlock(&rwlock), \
        pthread_rwlock_unlock(&rwlock), is_known
#define POST &sem, (void)0, sem_post(&sem), (void)0, 0
#define SIGNAL(how) &cond, (void)0, pthread_cond_##how(&cond), pthread_mutex_unlock(&mutex), 0
#define SIGNAL_C11(how) &cnd, (void)0, cnd_##how(&cnd), mtx_unlock(&mtx), 0
#define LOCKED (pthread_mutex_lock(&mutex), &mutex)
#define LOCKED_C11 (mtx_lock(&mtx), &mtx)

/* clang-format off */
#define WAITS(X) \
    X(0, pthread_mutex_lock, (&mutex), OWN_MUTEX(mutex)) \
    X(1, pthread_mutex_lock, (&robust), OWN_MUTEX(robust)) \
    X(2, pthread_mutex_lock, (&inheriting), OWN_MUTEX(inheriting)) \
    X(3, pthread_mutex_timedlock, (&mutex, &never), OWN_MUTEX(mutex)) \
    X(4, pthread_mutex_clocklock, (&mutex, CLOCK_MONOTONIC, &never), OWN_MUTEX(mutex)) \
    X(5, mtx_lock, (&mtx), OWN_MTX) \
    X(6, mtx_timedlock, (&mtx, &never), OWN_MTX) \
    X(7, pthread_rwlock_rdlock, (&rwlock), OWN_RWLOCK(wrlock, 1)) \
    X(8, pthread_rwlock_timedrdlock, (&rwlock, &never), OWN_RWLOCK(wrlock, 1)) \
    X(9, pthread_rwlock_clockrdlock, (&rwlock, CLOCK_MONOTONIC, &never), OWN_RWLOCK(wrlock, 1)) \
    X(10, pthread_rwlock_wrlock, (&rwlock), OWN_RWLOCK(rdlock, 0)) \
    X(11, pthread_rwlock_timedwrlock, (&rwlock, &never), OWN_RWLOCK(wrlock, 1)) \
    X(12, pthread_rwlock_clockwrlock, (&rwlock, CLOCK_MONOTONIC, &never), OWN_RWLOCK(rdlock, 0)) \
    X(13, sem_wait, (&sem), POST) \
    X(14, sem_timedwait, (&sem, &never), POST) \
    X(15, sem_clockwait, (&sem, CLOCK_MONOTONIC, &never), POST) \
    X(16, pthread_cond_wait, (&cond, LOCKED), SIGNAL(signal)) \
    X(17, pthread_cond_timedwait, (&cond, LOCKED, &never), SIGNAL(broadcast)) \
    X(18, pthread_cond_clockwait, (&cond, LOCKED, CLOCK_MONOTONIC, &never), SIGNAL(signal)) \
    X(19, cnd_wait, (&cnd, LOCKED_C11), SIGNAL_C11(signal)) \
    X(20, cnd_timedwait, (&cnd, LOCKED_C11, &never), SIGNAL_C11(broadcast)) \
    X(21, pthread_barrier_wait, (&barrier), &barrier, (void)0, pthread_barrier_wait(&barrier), (void)0, 0)
/* clang-format on */

/* In a futex call on the object, and not on a lock of the recorder's. */
static void await_sleep(const void *object)
{
    for (unsigned long address = 0; address - (unsigned long)object >= sizeof rwlock;
         usleep(2000)) {
        char path[64];

        sprintf(path, "/proc/self/task/%d/syscall", waiter);
        FILE *file = fopen(path, "r");
        if (!file)
            continue;
        if (fscanf(file, "%*d %lx", &address) != 1)
            address = 0;
        fclose(file);
    }
}

#define DEFINE_NOW(number, function, arguments, object, take, let_go, release, is_known) \
    static void *wait_##number(void *unused)                                             \
    {                                                                                    \
        waiter = gettid();                                                               \
        function arguments;                                                              \
        release;                                                                         \
        return unused;                                                                   \
    }                                                                                    \
    static void plant_##number(void)                                                     \
    {                                                                                    \
        pthread_t thread;                                                                \
                                                                                         \
        take;                                                                            \
        pthread_create(&thread, NULL, wait_##number, NULL);                              \
        await_sleep(object);                                                             \
        let_go;                                                                          \
        pthread_join(thread, NULL);                                                      \
        printf(#function " %d %p %d\n", waiter, (void *)(object), (is_known)*getpid());  \
    }
#define DEFINE(...) DEFINE_NOW(__VA_ARGS__)
WAITS(DEFINE)

static int name_self(void *tid)
{
    *(atomic_int *)tid = gettid();
    return gettid();
}

static void *name_detached(void *tid)
{
    name_self(tid);
    return NULL;
}

/* More at once than the tracer has room for at first. */
static void create_many(void)
{
    static atomic_int tids[400];
    thrd_t threads[200];
    pthread_attr_t detached;
    int result;

    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    for (int i = 0; i < 200; i++)
        thrd_create(&threads[i], name_self, &tids[i]);
    for (int i = 0; i < 200; i++)
        if (thrd_join(threads[i], &result) || result != tids[i])
            abort();
    for (int i = 200; i < 400; i++)
        pthread_create(&(pthread_t){0}, &detached, name_detached, &tids[i]);
    for (int i = 0; i < 400; i++) {
        while (!tids[i])
            usleep(1000);
        printf("%d\n", tids[i]);
    }
}

static void deadlock(void)
{
    pthread_t thread;

    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, wait_0, NULL);
    await_sleep(&mutex);
    printf("%d %p %d\n", waiter, (void *)&mutex, getpid());
    fflush(stdout);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    pthread_mutexattr_t kind;

    if (argc > 1) {
        (strcmp(argv[1], "many") ? deadlock : create_many)();
        return 0;
    }
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_STALLED);
    pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &kind);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&sem, 0, 0);
    mtx_init(&mtx, mtx_timed);
    cnd_init(&cnd);
#define PLANT(number, ...) plant_##number();
    WAITS(PLANT)
    return 0;
}
