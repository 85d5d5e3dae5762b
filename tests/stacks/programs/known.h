/* Allocations that each have a size of their own, and tell on stdout what backtrace() saw. */
#ifndef STACKS_KNOWN_H
#define STACKS_KNOWN_H

#include <execinfo.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"

static FRAME void allocate_size(size_t size)
{
    void *block = malloc(size);

    USE(block);
    free(block);
}

/* Writes words: the size, the number of frames, and their addresses. */
static FRAME void allocate(void)
{
    enum { MOST = 5000 };
    static size_t last_size = 80000;
    size_t size = __atomic_add_fetch(&last_size, 1, __ATOMIC_RELAXED);
    void *block = malloc(size), *words[2 + MOST];
    size_t count = (size_t)backtrace(words + 2, MOST);

    words[0] = (void *)size;
    words[1] = (void *)count;
    if (write(STDOUT_FILENO, words, (2 + count) * sizeof *words) < 0)
        _exit(1);
    USE(block);
    free(block);
}

#endif
