/* One delay planted for each kind of wait between threads. A call that should wait is marked with
 * the kind, and with the name of the thread that waits there and of the one that it waits for. It
 * prints each name with its tid. */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define DELAY_NS 60000000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static atomic_int arrivals, is_signalled;

static void tell(const char *name)
{
    printf("%s %ld\n", name, (long)syscall(SYS_gettid));
}

/* Both threads meet, with no call that is traced. */
static void meet(int is_late)
{
    for (int goal = (arrivals++ | 1) + 1; arrivals < goal;)
        nanosleep(&(struct timespec){0, 100000}, NULL);
    if (is_late)
        nanosleep(&(struct timespec){0, DELAY_NS}, NULL);
}

static void *be_late(void *nothing)
{
    tell("late");
    pthread_mutex_lock(&mutex);
    meet(1);
    pthread_mutex_unlock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    meet(1);
    pthread_rwlock_unlock(&rwlock);
    meet(1);
    sem_post(&semaphore);
    meet(1);
    pthread_mutex_lock(&mutex);
    is_signalled = 1;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    meet(1);
    pthread_barrier_wait(&barrier);
    meet(1);
    return nothing;
}

static void wait_in_pthreads(void)
{
    pthread_t thread;

    sem_init(&semaphore, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, be_late, NULL);
    meet(0);
    /* mutex main late */
    pthread_mutex_lock(&mutex);
    meet(0);
    /* rwlock main late */
    pthread_rwlock_rdlock(&rwlock);
    meet(0);
    /* semaphore main late */
    sem_wait(&semaphore);
    meet(0);
    while (!is_signalled) /* condition main late */
        pthread_cond_wait(&condition, &mutex);
    meet(0);
    /* thread_barrier main late */
    pthread_barrier_wait(&barrier);
    meet(0);
    /* join main late */
    pthread_join(thread, NULL);
}

static void wait_in_openmp(void)
{
    omp_lock_t lock;

    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
        int is_worker = omp_get_thread_num();

        if (is_worker) {
            tell("worker");
            omp_set_lock(&lock);
            meet(1);
        } else {
            meet(0);
            /* omp_lock main worker */
            omp_set_lock(&lock);
        }
        omp_unset_lock(&lock);
        meet(!is_worker);
        /* omp_barrier worker main */
#pragma omp barrier
        meet(0);
    }
}

int main(void)
{
    tell("main");
    wait_in_pthreads();
    wait_in_openmp();
    return 0;
}
