/* Makes calls that a signal would interrupt, and runs where a sample could do harm. */
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <ucontext.h>

#include "litl.h"
#include "work.h"

/* These fail if a signal is pending, even with no time to wait. */
static void polls(void)
{
    int poller = epoll_create1(0), ends[2];
    char bytes[1 << 14];

    int zeros = open("/dev/zero", O_RDONLY);
    CHECK(!pipe(ends));
    for (int i = 0; i < 250000; i++) {
        CHECK(!poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0));
        CHECK(!select(0, NULL, NULL, NULL, &(struct timeval){0}));
        CHECK(!epoll_wait(poller, &(struct epoll_event){0}, 1, 0));
        CHECK(read(zeros, bytes, sizeof bytes) == sizeof bytes);
    }
}

static int pipe_ends[2], socket_ends[2];
static sem_t turn;
static char large[1 << 18];
enum { ROUNDS = 150 };

static void read_all(int fd)
{
    static char got[sizeof large];

    for (ssize_t left = sizeof got, size; left; left -= size)
        CHECK((size = read(fd, got, (size_t)left)) > 0);
}

static void *answer(void *argument)
{
    for (int i = 0; i < ROUNDS; i++) {
        spin(0.5);
        read_all(pipe_ends[0]);
        read_all(socket_ends[0]);
        CHECK(!sem_post(&turn));
    }
    return argument;
}

static void sleeps(void)
{
    int poller = epoll_create1(0);
    pthread_t thread;

    CHECK(!pipe(pipe_ends) && !socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends));
    /* With a time limit, not even SA_RESTART restarts a call on a socket. */
    CHECK(!setsockopt(*socket_ends, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){600, 0},
                      sizeof(struct timeval)));
    CHECK(!sem_init(&turn, 0, 0) && !pthread_create(&thread, NULL, answer, NULL));
    for (int i = 0; i < ROUNDS; i++) {
        spin(1);
        CHECK(write(pipe_ends[1], large, sizeof large) == sizeof large);
        CHECK(write(socket_ends[1], large, sizeof large) == sizeof large);
        CHECK(!sem_wait(&turn));
        CHECK(!nanosleep(&(struct timespec){0, 1000}, NULL));
        CHECK(!select(0, NULL, NULL, NULL, &(struct timeval){0, 1}));
        CHECK(!epoll_wait(poller, &(struct epoll_event){0}, 1, 1));
    }
    CHECK(!pthread_join(thread, NULL));
}

static void descriptors(void)
{
    for (int fd = 3; fd < 700; fd++)
        close(fd);
    spin(60);
    /* The kernel refuses this to a process with a second thread. */
    CHECK(!unshare(CLONE_VM));
    for (int fd = 3; fd < 700; fd++)
        CHECK(close(fd) < 0);
    for (int fd = 700; fd < 1024; fd++)
        close(fd);
    spin(60);
    CHECK(dup(0) == 3);
}

static pthread_barrier_t all_there;

static void *one_of_many(void *is_busy)
{
    pthread_barrier_wait(&all_there);
    if (is_busy)
        spin(40);
    return NULL;
}

static void many_threads(void)
{
    static pthread_t threads[1000];

    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}));
    CHECK(!pthread_barrier_init(&all_there, NULL, 1001));
    for (int i = 0; i < 1000; i++)
        CHECK(!pthread_create(&threads[i], NULL, one_of_many, i % 250 ? NULL : threads));
    CHECK(dup(0) >= 0);
    pthread_barrier_wait(&all_there);
    for (int i = 0; i < 1000; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static char *guarded(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *start = mmap(NULL, page + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(!mprotect(start + page, size, PROT_READ | PROT_WRITE));
    return start + page;
}

static KEEP void with_no_room(void)
{
    spin(60);
}

/* Leaves less than a signal's frame. */
static void *fill_stack(void *argument)
{
    pthread_attr_t settings;
    size_t size;
    char *bottom;

    CHECK(!pthread_getattr_np(pthread_self(), &settings));
    CHECK(!pthread_attr_getstack(&settings, (void **)&bottom, &size));
    char *volatile filler = __builtin_alloca((size_t)((char *)&size - bottom) - 768);
    with_no_room();
    return filler ? argument : NULL;
}

static KEEP void in_fibre(void)
{
    spin(60);
}

static KEEP void beside_signal_stack(void)
{
    spin(60);
}

static stack_t signal_stack;

static void fill_signal_stack(int number)
{
    size_t room = (size_t)((char *)&number - (char *)signal_stack.ss_sp);

    CHECK(room < signal_stack.ss_size);
    char *volatile filler = __builtin_alloca(room - 768);
    spin(30);
    (void)filler;
}

static void small_stacks(void)
{
    static ucontext_t fibre, home;
    pthread_attr_t settings;

    CHECK(!pthread_attr_init(&settings));
    CHECK(!pthread_attr_setstacksize(&settings, PTHREAD_STACK_MIN));
    run_thread(fill_stack, &settings);

    CHECK(!getcontext(&fibre));
    fibre.uc_stack = (stack_t){guarded(4096), 0, 768};
    fibre.uc_link = &home;
    makecontext(&fibre, in_fibre, 0);
    CHECK(!swapcontext(&home, &fibre));

    signal_stack = (stack_t){guarded(16384), 0, 16384};
    CHECK(!sigaltstack(&signal_stack, NULL));
    beside_signal_stack();
    struct sigaction action = {.sa_handler = fill_signal_stack, .sa_flags = SA_ONSTACK};
    CHECK(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));

    /* Too small for any signal, where the kernel takes it at all. */
    sigaltstack(&(stack_t){guarded(4096), 0, 2048}, NULL);
    spin(30);
    CHECK(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
    run_thread(fill_stack, &settings);
    in_fibre();
}

static void hold_locks(void)
{
    void *frames[8];

    for (size_t size = 1; size < 4000; size += 8) {
        void *volatile block = malloc(size);

        free(block);
    }
    CHECK(!dlclose(dlopen("libm.so.6", RTLD_NOW)) && backtrace(frames, 8) > 0);
}

static _Atomic int stage;

/* Only this thread's stack points at the block. */
static void *keep_block(void *argument)
{
    void *volatile kept = malloc(12345);

    printf("%p\n", kept);
    for (stage = 1; stage == 1;)
        hold_locks();
    free(kept);
    return argument;
}

static void locks(void)
{
    pthread_t thread;

    CHECK(!pthread_create(&thread, NULL, keep_block, NULL));
    while (!stage)
        sched_yield();
    FOR_CPU_MS(200)
    hold_locks();
    CHECK(litl_snapshot() == 1);
    stage = 2;
    CHECK(!pthread_join(thread, NULL));
}

MAIN(CASE(polls), CASE(sleeps), CASE(descriptors), CASE(many_threads), CASE(small_stacks),
     CASE(locks))
