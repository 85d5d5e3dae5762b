/* Uses signals and timers in every way, and checks that it meets only its own. */
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "work.h"

static volatile int counts[NSIG];

static void count(int number)
{
    counts[number]++;
}

static void set_all(void (*handler)(int))
{
    for (int number = 1; number < NSIG; number++)
        signal(number, handler);
}

static void own_timers(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX};
    const int numbers[] = {SIGALRM, SIGVTALRM, SIGPROF};
    struct itimerval left;
    timer_t timer;
    int total = 0;

    set_all(count);
    for (int which = 0; which < 3; which++) {
        CHECK(!getitimer(which, &left) && !left.it_value.tv_usec);
        CHECK(!setitimer(which, &(struct itimerval){.it_value.tv_usec = 30000}, NULL));
    }
    CHECK(!timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 30000000}, NULL));
    while (!counts[SIGVTALRM] || !counts[SIGPROF] || !counts[SIGRTMAX])
        spin(50);
    for (int number = 1; number < NSIG; number++)
        total += counts[number];
    for (int i = 0; i < 3; i++)
        CHECK(counts[numbers[i]] == 1);
    CHECK(total == 4);
}

static void dispositions(void)
{
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_ONSTACK}, old;
    stack_t stack;

    spin(30);
    for (int number = 1; number < NSIG; number++)
        CHECK(sigaction(number, NULL, &old) || old.sa_handler == SIG_DFL ||
              old.sa_handler == SIG_IGN);
    CHECK(!sigaltstack(NULL, &stack) && stack.ss_flags == SS_DISABLE && !stack.ss_sp);
    CHECK(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR1, NULL, &old));
    CHECK(!memcmp(&old.sa_mask, &action.sa_mask, 8));
    set_all(SIG_IGN);
    spin(30);
    set_all(SIG_DFL);
    spin(30);
}

static void waits(void)
{
    struct signalfd_siginfo heard;
    sigset_t all, none, pending;
    int number;

    sigfillset(&all);
    sigemptyset(&none);
    signal(SIGUSR1, count);
    CHECK(!sigprocmask(SIG_SETMASK, &all, NULL));
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    FOR_CPU_MS(100)
    {
        spin(0.1);
        CHECK(!sigpending(&pending) && !memcmp(&pending, &none, 8));
        CHECK(read(fd, &heard, sizeof heard) < 0 && errno == EAGAIN);
        CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
        CHECK(!ppoll(NULL, 0, &(struct timespec){0}, &none));
        CHECK(!ppoll(NULL, 0, &(struct timespec){0}, &all));
        CHECK(!raise(SIGUSR2) && !sigwait(&all, &number) && number == SIGUSR2);
        CHECK(!raise(SIGUSR2) && sigwaitinfo(&all, NULL) == SIGUSR2);
        counts[SIGUSR1] = 0;
        CHECK(!raise(SIGUSR1) && sigsuspend(&none) < 0 && counts[SIGUSR1] == 1);
    }
}

/* With no room for a signal, a perf event would send SIGIO. */
static void full_queue(void)
{
    sigset_t ours;
    int sent = 0;

    sigemptyset(&ours);
    sigaddset(&ours, SIGRTMIN);
    CHECK(!sigprocmask(SIG_BLOCK, &ours, NULL));
    spin(60);
    /* The quota is the user's, and others need it, so this fills only a lower one of its own. */
    CHECK(!setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){64, 64}));
    while (!sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = sent}))
        sent++;
    spin(60);
    for (siginfo_t info; sent--;)
        CHECK(sigwaitinfo(&ours, &info) == SIGRTMIN);
}

/* A perf event stops before its signals can fill the queue. */
static void blocked_for_long(void)
{
    int pending = 0;

    spin(60);
    block_by_system_call(SIG_BLOCK);
    spin(200);
    while (syscall(SYS_rt_sigtimedwait, &(long long){-1}, NULL, (long[2]){0}, 8) > 0)
        pending++;
    CHECK(pending <= 514);
}

/* What runs here is not traced, and so has no handler. */
static void unblock(void)
{
    block_by_system_call(SIG_UNBLOCK);
    spin(20);
    _exit(0);
}

static void children(void)
{
    char *const words[] = {"./untraced", "unblock", NULL};
    pid_t child;

    spin(40);
    for (int way = 0; way < 3; way++) {
        if (!(child = fork())) {
            spin(40);
            if (way == 1) {
                block_by_system_call(SIG_BLOCK);
                spin(20);
            }
            if (way == 2)
                syscall(SYS_execve, *words, words, environ);
            _exit(execv(*words, words));
        }
        wait_for_success(child);
    }
    if (!(child = vfork()))          /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(execv(*words, words)); /* NOLINT(clang-analyzer-unix.Vfork) */
    wait_for_success(child);
    CHECK(!posix_spawn(&child, *words, NULL, NULL, words, environ));
    wait_for_success(child);
    CHECK(!system("./untraced unblock"));
    spin(40);
}

static void *until_cancelled(void *argument)
{
    for (;; pthread_testcancel())
        spin(1);
    return argument;
}

/* setgid has each thread answer the signal that brings our samples. */
static void library_signals(void)
{
    pthread_t thread;
    void *result;

    CHECK(!pthread_create(&thread, NULL, until_cancelled, NULL));
    for (int i = 0; i < 30; i++) {
        spin(2);
        CHECK(!setgid(getgid()));
    }
    CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    spin(30);
}

/* Its signal comes at the same ticks as ours, and first. */
static KEEP void same_ticks(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    timer_t timer;

    event._sigev_un._tid = getpid();
    signal(SIGUSR1, count);
    CHECK(!timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){{0, 100000}, {0, 100000}}, NULL));
    spin(200);
    CHECK(counts[SIGUSR1]);
}

MAIN(CASE(same_ticks), CASE(own_timers), CASE(dispositions), CASE(waits), CASE(full_queue),
     CASE(blocked_for_long), CASE(unblock), CASE(children), CASE(library_signals))
