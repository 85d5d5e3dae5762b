/* Enters and leaves functions in every way that C has. The argument names the case. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART static __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define UNSEEN static __attribute__((no_instrument_function))

#ifndef LANDINGS
#define LANDINGS 300
#endif

static void *volatile block;
static volatile long count;
static sigjmp_buf place;

APART void leaf(void)
{
    count++;
}

/* Another module's event, which shows which spans are open. */
UNSEEN void mark(void)
{
    block = malloc(12345);
}

INLINED void inlined(void)
{
    leaf();
}

APART void plain(void)
{
    inlined();
    mark();
    leaf();
}

APART void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    count++;
}

APART void deep(void)
{
    descend(50000);
}

APART void jumper(int way)
{
    (way == 0 ? longjmp : way == 1 ? _longjmp : siglongjmp)(place, 1);
}

INLINED void inlined_jumper(int way)
{
    jumper(way);
}

APART void lander(int way, int depth)
{
    if (depth == 1 && sigsetjmp(place, 1))
        mark();
    else if (depth)
        lander(way, depth - 1);
    else
        jumper(way);
    count++;
}

APART void jumps(void)
{
    for (volatile int way = 0; way < 3; way++)
        if (!sigsetjmp(place, 1))
            inlined_jumper(way);
        else
            mark();
    lander(0, 2);
}

APART void handler(int number)
{
    leaf();
    if (number != SIGUSR1 && (number == SIGUSR2 || count % 2))
        siglongjmp(place, 1);
}

APART void self_contained(int number)
{
    if (!sigsetjmp(place, 1))
        jumper(number);
    mark();
}

APART void raiser(int number)
{
    raise(number);
}

/* The handlers' stack lies above this frame. */
APART void signalled(void)
{
    raiser(SIGUSR1);
    if (!sigsetjmp(place, 1))
        raiser(SIGUSR2);
    mark();
    raiser(SIGURG);
}

APART void signals(void)
{
    char stack[1 << 17];
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = self_contained, .sa_flags = SA_ONSTACK},
              NULL);
    signalled();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

/* Signals come at any instruction of the hooks, and half of them never return. */
APART void storm(void)
{
    static volatile int landings;

    signal(SIGALRM, handler);
    if (sigsetjmp(place, 1))
        landings++;
    while (landings < LANDINGS) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5}, NULL);
        for (int i = 0; i < 50; i++)
            descend(2);
    }
    signal(SIGALRM, SIG_IGN);
}

APART void quitter(void *is_cancelled)
{
    if (!is_cancelled)
        pthread_exit(NULL);
    pthread_cancel(pthread_self());
    pause();
}

APART void *worker(void *is_cancelled)
{
    quitter(is_cancelled);
    return NULL;
}

APART void threads(void)
{
    pthread_t thread;

    for (int i = 0; i < 2; i++) {
        pthread_create(&thread, NULL, worker, i ? &thread : NULL);
        pthread_join(thread, NULL);
    }
}

APART void *member(void *barrier)
{
    pthread_barrier_wait(barrier);
    for (int i = 0; i < 1000; i++)
        descend(9);
    return NULL;
}

/* All meet the same new function at once. */
APART void crowd(void)
{
    pthread_t members[8];
    pthread_barrier_t barrier;

    pthread_barrier_init(&barrier, NULL, 8);
    for (int i = 0; i < 8; i++)
        pthread_create(&members[i], NULL, member, &barrier);
    for (int i = 0; i < 8; i++)
        pthread_join(members[i], NULL);
}

APART void exits(void)
{
    atexit(leaf);
    exit(0);
}

APART void forker(void)
{
    if (fork())
        wait(NULL);
    else
        leaf();
}

APART void execs(void)
{
    execl("/nonexistent", "none", NULL);
    leaf();
    execl("/bin/true", "true", NULL);
}

APART void vforks(void)
{
    if (!vfork()) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        _exit(0);
    leaf();
}

APART void toggle(void)
{
    raise(SIGUSR2);
}

APART void paused(void)
{
    leaf();
    toggle();
    leaf();
}

APART void pauses(void)
{
    toggle();
    paused();
}

static int resumed[2];

APART void *sleeps_through(void *unused)
{
    char byte;

    syscall(SYS_write, resumed[1], "", 1);
    syscall(SYS_read, resumed[1], &byte, 1);
    return unused;
}

/* Starts in a pause, which ends while no instrumented function is entered or left. */
APART void resumes(void)
{
    pthread_t thread;
    char byte;

    socketpair(AF_UNIX, SOCK_STREAM, 0, resumed);
    pthread_create(&thread, NULL, sleeps_through, NULL);
    syscall(SYS_read, resumed[0], &byte, 1);
    raise(SIGUSR2);
    count += write(resumed[0], "", 1) == 1;
    pthread_join(thread, NULL);
}

static ucontext_t contexts[3];

APART void yield(int own)
{
    swapcontext(&contexts[own], &contexts[0]);
    count++;
}

APART void fibre(int own)
{
    yield(own);
    leaf();
}

APART void run(int number)
{
    swapcontext(&contexts[0], &contexts[number]);
    count++;
}

APART void restarter(void)
{
    setcontext(&contexts[0]);
}

APART void fibres(void)
{
    static char stacks[3][1 << 17];
    static volatile int rounds;

    for (volatile int i = 1; i < 3; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof *stacks};
        contexts[i].uc_link = &contexts[0];
        makecontext(&contexts[i], (void (*)(void))fibre, 1, i);
    }
    for (int i = 0; i < 4; i++)
        run(1 + i % 2);
    getcontext(&contexts[0]);
    if (!rounds++)
        restarter();
    mark();
}

/* A context that swapcontext has saved may be resumed more than once. */
APART void twice(void)
{
    static volatile int rounds;

    getcontext(&contexts[1]);
    if (rounds++)
        setcontext(&contexts[0]);
    swapcontext(&contexts[0], &contexts[1]);
    descend(3);
    if (rounds++ < 4)
        restarter();
    printf("%d\n", rounds);
}

APART void plugins(void)
{
    for (int i = 0; i < 3; i++) {
        void *library = dlopen(i % 2 ? "./two.so" : "./one.so", RTLD_LAZY);
        void (*entry)(void) = (void (*)(void))dlsym(library, "entry");

        printf("%p\n", (void *)entry);
        entry();
        dlclose(library);
    }
}

APART void sleeper(void)
{
    leaf();
    usleep(300000);
    leaf();
}

APART void killer(void)
{
    descend(5);
    raise(SIGKILL);
}

APART void durations(void)
{
    descend(3);
    sleeper();
    plain();
    killer();
}

/* Keeps taking back begins, with longer records in their place. */
APART void churn(void)
{
    for (puts("ready"), fflush(stdout); access("stop", F_OK);)
        for (int i = 0; i < 100000; i++) {
            descend(i % 7);
            if (i % 20000 == 0)
                free(block = malloc(1));
        }
}

int main(int argc, char **argv)
{
#define CASE(name)                           \
    if (argc > 1 && !strcmp(argv[1], #name)) \
    name()
    CASE(plain);
    CASE(deep);
    CASE(jumps);
    CASE(signals);
    CASE(storm);
    CASE(threads);
    CASE(crowd);
    CASE(exits);
    CASE(forker);
    CASE(execs);
    CASE(vforks);
    CASE(pauses);
    CASE(resumes);
    CASE(fibres);
    CASE(twice);
    CASE(plugins);
    CASE(durations);
    CASE(churn);
    return 0;
}
