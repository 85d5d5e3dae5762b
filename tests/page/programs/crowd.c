/* Exceeds every bound of a report, with names that take the most room in it. Without an argument
 * it is one rank with very many stacks, types and marks; with one, that many ranks from 2 up. */
#include <litl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 60000, LIVE = 10000, DEPTH = 16, NAME_SIZE = 250 };

static const char *long_name(unsigned number)
{
    static char name[NAME_SIZE + 1];
    size_t size = (size_t)snprintf(name, sizeof name, "%u", number);

    memset(name + size, '<', NAME_SIZE - size);
    return name;
}

static const void *place(unsigned number)
{
    return (const char *)0x10000 + (size_t)(number % LIVE) * 8192;
}

static void descend(unsigned number, unsigned depth);

static void go_left(unsigned number, unsigned depth)
{
    descend(number, depth + 1);
}

static void go_right(unsigned number, unsigned depth)
{
    descend(number, depth + 1);
}

/* The number's bits choose the way, so that each block has a stack of its own. */
static void descend(unsigned number, unsigned depth)
{
    if (depth < DEPTH)
        (number >> depth & 1 ? go_left : go_right)(number, depth);
    else
        litl_heap_alloc(litl_heap_define("crowd"), place(number), number % 50 ? 64 : 8192,
                        long_name(number), 0);
}

static int be_ranks(unsigned long count)
{
    for (unsigned rank = 2; rank < 2 + count; rank++) {
        char text[16], path[32];

        snprintf(text, sizeof text, "%u", rank);
        snprintf(path, sizeof path, "crowd.r%u.litl", rank);
        if (setenv("OMPI_COMM_WORLD_RANK", text, 1) || litl_start(path))
            return 1;
        litl_heap_alloc(litl_heap_define("crowd"), place(0), rank, long_name(rank), 0);
        if (litl_stop())
            return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return be_ranks(strtoul(argv[1], NULL, 10));
    for (unsigned number = 0; number < BLOCKS; number++) {
        if (number >= LIVE)
            litl_heap_free(litl_heap_define("crowd"), place(number));
        descend(number, 0);
        if (number % 20 == 0)
            litl_emit(litl_define(LITL_KIND_EVENT, long_name(number), NULL, 0), NULL);
    }
    return 0;
}
