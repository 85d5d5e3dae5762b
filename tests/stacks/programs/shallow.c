/* Prints the most stack, in bytes, that a new thread's first block takes, and then that many more
 * blocks take. They run on a painted fibre of the given size, above an unreadable page.
 * Usage: shallow BYTES */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "known.h"

enum { GUARD = 64 << 10, PAINT = 0xa5 };

static uint8_t *stack_pages;
static size_t stack_bytes, first, later;

static FRAME void one_block(void)
{
    allocate_size(4321);
}

static FRAME void branch(int depth)
{
    if (!depth) {
        free(realloc(calloc(1, 40), 4322));
        return;
    }
    branch(depth - 1);
    USE(1);
    branch(depth - 1);
}

/* Enough stacks to grow the tables and fill the buffers. */
static FRAME void many_blocks(void)
{
    branch(12);
}

static size_t measure(void (*function)(void))
{
    uint8_t *pages = stack_pages;
    ucontext_t home, fibre;
    size_t untouched = 0;

    if (pages == MAP_FAILED || mprotect(pages, GUARD, PROT_NONE) || getcontext(&fibre))
        exit(1);
    fibre.uc_stack =
        (stack_t){.ss_sp = memset(pages + GUARD, PAINT, stack_bytes), .ss_size = stack_bytes};
    fibre.uc_link = &home;
    makecontext(&fibre, function, 0);
    swapcontext(&home, &fibre);
    while (pages[GUARD + untouched] == PAINT)
        untouched++;
    return stack_bytes - untouched;
}

static void *run(void *unused)
{
    first = measure(one_block);
    later = measure(many_blocks);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    stack_bytes = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    stack_pages =
        mmap(NULL, GUARD + stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL))
        return 1;
    printf("%zu %zu\n", first, later);
    return 0;
}
