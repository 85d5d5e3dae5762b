/* Leaves a heap that expect.py knows: 100 blocks freed, two held by a global, and two lost.
 * With an argument, it takes a snapshot. */
#include <litl.h>
#include <pthread.h>
#include <stdlib.h>

#include "stacks/programs/frame.h"

static void *volatile global;

static FRAME void *make(size_t size, void *child)
{
    void *volatile *block = calloc(1, size);

    if (!block)
        abort();
    *block = child;
    return (void *)block;
}

static FRAME void churn(void)
{
    for (size_t size = 7001; size <= 7100; size++)
        free(make(size, NULL));
}

static FRAME void *lose(void *unused)
{
    USE(make(30000, make(40000, NULL)));
    return unused; /* NOLINT(clang-analyzer-unix.Malloc) */
}

int main(int argc, char **argv)
{
    pthread_t thread;

    (void)argv;
    churn();
    global = make(10000, make(20000, NULL));
    if (pthread_create(&thread, NULL, lose, NULL) || pthread_join(thread, NULL))
        return 1;
    return argc > 1 && litl_snapshot() != 1;
}
