/* Lets a program make blocks that only one known word points at, and say what it expects of them.
 */
#include <litl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE static __attribute__((noinline, unused))
#define NO_ARGUMENT void *unused __attribute__((unused))
#define require(truth) ((truth) ? (void)0 : give_up(#truth, __LINE__))

NOINLINE __attribute__((noreturn)) void give_up(const char *text, int line)
{
    fprintf(stderr, "line %d: not %s\n", line, text);
    _exit(1);
}

/* An address with its bits flipped, which holds nothing. */
typedef uintptr_t hidden_t;
#define HIDE(block) (~(uintptr_t)(block))
#define SHOW(hidden) ((void *)~(hidden))

/* Overwrites what earlier calls have left on the stack. */
NOINLINE void wipe_stack(void)
{
    volatile uintptr_t words[2048];

    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = 0;
}

/* A line for expect.py. `root` is "lost", or the root's name with a %d for this thread. */
NOINLINE hidden_t expect(hidden_t block, const char *label, const char *root)
{
    char name[100];

    snprintf(name, sizeof name, root, gettid());
    dprintf(STDOUT_FILENO, "%jx;%s;%s\n", (uintmax_t)block, label, name);
    return block;
}

NOINLINE hidden_t make_hidden(size_t size)
{
    return HIDE(malloc(size)); /* NOLINT(clang-analyzer-unix.Malloc) */
}

NOINLINE hidden_t make(const char *label, const char *root)
{
    hidden_t block = expect(make_hidden(40), label, root);

    wipe_stack();
    return block;
}

NOINLINE char *map(size_t size, int protection, int flags)
{
    char *start = mmap(NULL, size, protection, flags | MAP_ANONYMOUS, -1, 0);

    require(start != MAP_FAILED);
    return start;
}

static atomic_int ready_count;

NOINLINE void *rest(void)
{
    for (ready_count++;;)
        pause();
}

/* Returns when the thread has counted itself as ready. */
NOINLINE pthread_t start_thread(void *(*run)(void *), const pthread_attr_t *attributes)
{
    int before = ready_count;
    pthread_t thread;

    require(!pthread_create(&thread, attributes, run, NULL));
    while (ready_count == before)
        usleep(200);
    return thread;
}
