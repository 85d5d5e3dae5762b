/* Lets a program say what it did without allocating, and picks its case by name. */
#ifndef TESTS_SAY_H
#define TESTS_SAY_H

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) require(!!(condition), #condition, __LINE__)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void require(int holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold\n", line, text);
        _exit(99);
    }
}

static inline void say(const char *kind, uintptr_t address, size_t size, size_t usable,
                       uintptr_t old)
{
    char line[160];
    int length = snprintf(line, sizeof line, "%s %d %zu %zu %zu %zu\n", kind, gettid(),
                          (size_t)address, size, usable, (size_t)old);

    REQUIRE(write(STDOUT_FILENO, line, (size_t)length) == length);
}

static inline void *said_alloc(void *block, size_t size)
{
    say("alloc", (uintptr_t)block, size, block ? malloc_usable_size(block) : 0, 0);
    return block;
}

static inline void *said_free(void *block)
{
    if (block)
        say("free", (uintptr_t)block, 0, 0, 0);
    return block;
}

/* Leaves a block that a test can find by its size. */
static inline void leak(size_t size)
{
    static void *volatile kept;

    kept = malloc(size);
    REQUIRE(kept);
}

/* What a program says lies between two of these. */
static inline void mark(void)
{
    leak(777001);
}

struct test_case {
    const char *name;
    void (*run)(void);
};

static inline int run_case(const struct test_case *cases, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (!strcmp(cases[i].name, name)) {
            cases[i].run();
            return 0;
        }
    return 98;
}

#endif
