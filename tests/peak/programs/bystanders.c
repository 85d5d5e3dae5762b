/* Threads that wait while the heap grows. Usage: bystanders sleepers|deaf|meanwhile */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

#define SLEEPERS 6
#define SECONDS 600

struct sleeper {
    pthread_t thread;
    atomic_int tid;
    atomic_bool has_woken;
};

static struct sleeper sleepers[SLEEPERS];
void *list;

static void *wait_once(void *argument)
{
    struct sleeper *own = argument;
    int poller = epoll_create1(0);
    sem_t never;

    sem_init(&never, 0, 0);
    own->tid = gettid();
    switch (own - sleepers) {
    case 0:
        pause();
        break;
    case 1:
        sleep(SECONDS);
        break;
    case 2:
        poll(NULL, 0, SECONDS * 1000);
        break;
    case 3:
        select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = SECONDS});
        break;
    case 4:
        epoll_wait(poller, &(struct epoll_event){0}, 1, -1);
        break;
    default:
        sem_timedwait(&never, &(struct timespec){.tv_sec = time(NULL) + SECONDS});
    }
    own->has_woken = true;
    return NULL;
}

/* Its state is S and its signals are open only in its own call, not in the recorder's handler. */
static bool is_asleep(const struct sleeper *sleeper)
{
    char text[4096];

    snprintf(text, sizeof text, "/proc/self/task/%d/status", sleeper->tid);
    FILE *file = fopen(text, "r");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return strstr(text, "State:\tS") && strstr(text, "SigBlk:\t0000000000000000");
}

static void wait_for_sleep(const struct sleeper *sleeper)
{
    for (int seen = 0; seen < 2 && !sleeper->has_woken; sched_yield())
        seen = is_asleep(sleeper) ? seen + 1 : 0;
}

static void grow(void)
{
    for (int i = 0; i < 200; i++) {
        void **link = malloc(16000);

        *link = list;
        list = link;
        free(malloc(20000));
    }
}

static void on_signal(int number)
{
    (void)number;
}

/* It blocks signals, so it runs on while the snapshot holds the sleeper. */
static void *signal_when_stopped(void *argument)
{
    struct sleeper *sleeper = argument;

    while (is_asleep(sleeper))
        sched_yield();
    usleep(20000);
    pthread_kill(sleeper->thread, SIGUSR2);
    return NULL;
}

static int signal_meanwhile(void)
{
    pthread_t sender;
    sigset_t all;

    pthread_create(&sleepers->thread, NULL, wait_once, sleepers);
    wait_for_sleep(sleepers);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_create(&sender, NULL, signal_when_stopped, sleepers);
    free(malloc(110000));
    return pthread_join(sleepers->thread, NULL);
}

int main(int argc, char **argv)
{
    sigset_t mask;
    int early = 0;

    if (argc > 1 && !strcmp(argv[1], "deaf")) {
        sigfillset(&mask);
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
        pthread_create(&sleepers->thread, NULL, wait_once, sleepers);
        grow();
        return 0;
    }
    sigemptyset(&mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
    if (argc > 1 && !strcmp(argv[1], "meanwhile"))
        return signal_meanwhile();
    for (int i = 0; i < SLEEPERS; i++) {
        pthread_create(&sleepers[i].thread, NULL, wait_once, &sleepers[i]);
        wait_for_sleep(&sleepers[i]);
    }
    grow();
    for (int i = 0; i < SLEEPERS; i++) {
        wait_for_sleep(&sleepers[i]);
        early += sleepers[i].has_woken;
        pthread_kill(sleepers[i].thread, SIGUSR2);
        pthread_join(sleepers[i].thread, NULL);
    }
    printf("%d woke early, %d by the signal\n", early, SLEEPERS - early);
    return 0;
}
