/* Calls small functions for -finstrument-functions, and prints how many calls there were.
 * Usage: functions loop|tree|floor CALLS */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counter.h"

static volatile uint64_t sink;
static long calls;

static __attribute__((noinline)) void leaf(void)
{
    calls++;
}

/* Sixteen functions that call one another in an order that never repeats. */
static void (*const nodes[16])(int);
static uint64_t state = 1;

#define NODE(name)                                                     \
    static void name(int depth)                                        \
    {                                                                  \
        calls++;                                                       \
        state = state * 6364136223846793005u + 1;                      \
        for (uint64_t bits = state >> 32, n = bits % 4; depth && n--;) \
            nodes[(bits >>= 4) % 16](depth - 1);                       \
    }
#define NODES(m, a) m(a##0) m(a##1) m(a##2) m(a##3)
#define ALL_NODES(m) NODES(m, a) NODES(m, b) NODES(m, c) NODES(m, d)
#define LISTED(name) name,
ALL_NODES(NODE)
static void (*const nodes[16])(int) = {ALL_NODES(LISTED)};

int main(int argc, char **argv)
{
    long wanted = argc == 3 ? atol(argv[2]) : 0;

    if (argc == 3 && !strcmp(argv[1], "tree"))
        while (calls < wanted)
            nodes[0](8);
    else if (argc == 3 && !strcmp(argv[1], "floor"))
        for (; calls < wanted; calls++)
            sink = counter(), sink = counter();
    else
        while (calls < wanted)
            leaf();
    printf("%ld\n", calls);
    return 0;
}
