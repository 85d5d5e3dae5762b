/* Heaps whose peaks are known. Usage: heights CASE */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define THREADS 4

struct link {
    struct link *next;
};

struct link *lists[THREADS];
void *buffer;
static pthread_barrier_t barrier;

static void grow(struct link **list, size_t bytes, size_t each)
{
    for (size_t i = 0; i < bytes / each; i++) {
        errno = EDOM;
        struct link *link = malloc(each);

        if (errno != EDOM)
            exit(2);
        link->next = *list;
        *list = link;
    }
}

static void drop(struct link **list)
{
    for (struct link *link; (link = *list); free(link))
        *list = link->next;
}

/* All free at once, so each could spoil the snapshot that another is about to take. */
static void *hold_and_drop(void *list)
{
    grow(list, 2 * MIB, MIB / 8);
    pthread_barrier_wait(&barrier);
    drop(list);
    return NULL;
}

/* Each block of its list is held by one that moves. */
static void *move_about(void *list)
{
    struct link **table = NULL;

    for (size_t i = 0; i < 2000; i++) {
        table = realloc(table, (i + 1) * 512);
        table[i] = NULL;
        grow(&table[i], 1024, 1024);
        *(void **)list = table;
        free(realloc(malloc(20000), 100));
    }
    return NULL;
}

static void run_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];

    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &lists[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void spike(void)
{
    buffer = malloc(8 * MIB);
    free(buffer);
}

static void on_signal(int number)
{
    (void)number;
    spike();
}

/* Prints how much of a fibre's stack has been written to. */
static void spike_in_fibre(void)
{
    static char stack[64 << 10];
    static ucontext_t fibre, back;
    size_t unused = 0;

    memset(stack, 1, sizeof stack);
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fibre.uc_link = &back;
    makecontext(&fibre, spike, 0);
    swapcontext(&back, &fibre);
    while (stack[unused] == 1)
        unused++;
    printf("%zu\n", sizeof stack - unused);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";

    if (!strcmp(name, "threads")) {
        run_threads(hold_and_drop);
    } else if (!strcmp(name, "moves")) {
        run_threads(move_about);
    } else if (!strcmp(name, "creeps")) {
        for (int i = 0; i < 1000; i++) {
            grow(lists, 16 << 10, 1024);
            free(malloc(32 << 10));
        }
        drop(lists);
    } else if (!strcmp(name, "killed")) {
        grow(lists, 16 * MIB, 1024);
        raise(SIGKILL);
    } else if (!strcmp(name, "shrinks")) {
        buffer = realloc(malloc(MIB), 8 * MIB);
        buffer = realloc(buffer, 100);
    } else if (!strcmp(name, "forks")) {
        spike();
        if (!fork()) {
            buffer = malloc(2 * MIB);
            free(buffer);
            _exit(0);
        }
        wait(NULL);
    } else if (!strcmp(name, "handler")) {
        sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
        raise(SIGUSR2);
    } else if (!strcmp(name, "fibre")) {
        free(malloc(1));
        spike_in_fibre();
    } else {
        buffer = malloc(100);
    }
    return 0;
}
