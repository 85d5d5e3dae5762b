/* The program whose trace with a snapshot is kept here. */
#include <litl.h>
#include <pthread.h>
#include <stdlib.h>

static void *volatile global;
static __thread void *volatile local;

static void *make(const char *type, size_t size, void *child)
{
    void *volatile *block = malloc(size);

    if (!block)
        abort();
    *block = child;
    litl_heap_name((void *)block, type, 0);
    return (void *)block;
}

static void *lose(void *unused)
{
    make("dropped", 100, make("below", 200, NULL));
    return unused; /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void *take(void *unused)
{
    void *volatile automatic = make("automatic", 16, NULL);

    local = make("local", 24, NULL);
    litl_snapshot();
    free(automatic);
    return unused;
}

int main(void)
{
    pthread_t thread;

    global = make("branch", 32, make("leaf", 48, NULL));
    return pthread_create(&thread, NULL, lose, NULL) || pthread_join(thread, NULL) ||
           pthread_create(&thread, NULL, take, NULL) || pthread_join(thread, NULL);
}
