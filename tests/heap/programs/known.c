/* Allocates a known amount at each of a few sites. It prints the address of its grown block.
 * Usage: known LEAKS */
#include <litl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

void *leaked, *table;

static void leak(void)
{
    leaked = malloc(1000);
}

static void spike(void)
{
    void *block = calloc(1, 1 << 20);

    LITL_EVENT("spike");
    free(block);
}

static void scratch(void)
{
    free(malloc(32));
}

static void start_table(void)
{
    table = malloc(100);
}

static void grow_table(size_t size)
{
    table = realloc(table, size);
}

static void *drop_table(void *unused)
{
    free(table);
    return unused;
}

int main(int argc, char **argv)
{
    static char pool[4096] __attribute__((aligned(4096)));
    litl_id_t heap = litl_heap_define("pool");
    pthread_t thread;

    setvbuf(stdout, NULL, _IONBF, 0);
    for (long left = argc == 2 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        leak();
    spike();
    for (int i = 0; i < 500; i++)
        scratch();
    start_table();
    for (size_t size = 200; size <= 1000; size += 100)
        grow_table(size);
    printf("%p\n", table);
    LITL_EVENT("grown");
    litl_heap_add_region(heap, pool, sizeof pool);
    litl_heap_alloc(heap, pool + 64, 66, "node", 0);
    return pthread_create(&thread, NULL, drop_table, NULL) || pthread_join(thread, NULL);
}
