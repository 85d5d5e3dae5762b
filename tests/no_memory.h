/* Makes each allocation of a piece of work fail in turn. Link with $(WRAP_ALLOCATIONS). Leaks and
 * stray accesses are for ASan to find. */
#ifndef TESTS_NO_MEMORY_H
#define TESTS_NO_MEMORY_H

#include <errno.h>
#include <stdarg.h>

#include "cases.h"

static size_t allocations_made, failing_allocation;

/* The linker fixes the names. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define WRAP(type, name, failure, parameters, arguments)                     \
    type __real_##name parameters;                                           \
    type __wrap_##name parameters;                                           \
    type __wrap_##name parameters                                            \
    {                                                                        \
        if (!failing_allocation || ++allocations_made != failing_allocation) \
            return __real_##name arguments;                                  \
        errno = ENOMEM;                                                      \
        return failure;                                                      \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list rest), (text, format, rest))
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

/* `work` must give -ENOMEM if an allocation has failed, and else 0. Gives how many it makes. */
static size_t each_allocation_fails(int (*work)(void *context), void *context)
{
    for (size_t number = 1;; number++) {
        allocations_made = 0;
        failing_allocation = number;
        int result = work(context);
        failing_allocation = 0;

        if (result != (allocations_made < number ? 0 : -ENOMEM))
            fail_msg("with allocation %zu of %zu failing, the result is %d", number,
                     allocations_made, result);
        if (allocations_made < number)
            return allocations_made;
    }
}

#endif
