/* Repeats a call's registers and stack, from where va_start has found them. */
#include "config.h"

#include "preload/io/variadic.h"

#if defined(__x86_64__) && defined(__LP64__)

#include <string.h>

#include "preload/unwind/readable.h"

/* As the processor's ABI lays them out. */
struct saved_registers {
    uintptr_t words[6];
    double vectors[8][2];
};

struct argument_list {
    unsigned next_word, next_vector;
    const char *stack;
    const struct saved_registers *registers;
};

bool variadic_call(void *function, const uintptr_t *named, size_t named_count, const char *format,
                   va_list list, int *result)
{
    struct {
        char bytes[1024];
    } stack = {{0}};
    struct argument_list from;
    struct saved_registers saved;
    size_t size = 0;

    /* An argument takes at most 16 bytes, after 8 of padding. */
    for (const char *at = format; at && (at = strpbrk(at, "%*")); at++)
        size += 24;
    if (size > sizeof stack)
        return false;
    memcpy(&from, list, sizeof from);
    uintptr_t start = (uintptr_t)from.stack, last_page = (start + size - 1) >> PAGE_BITS;
    if (last_page != (start - 1) >> PAGE_BITS && !page_is_readable(last_page))
        size = (last_page << PAGE_BITS) - start;
    memcpy(&stack, from.stack, size);
    saved = *from.registers;
    memcpy(saved.words, named, named_count * sizeof *named);

    const uintptr_t *word = saved.words;
    double(*vector)[2] = saved.vectors;
    *result = ((int (*)(uintptr_t, ...))function)(
        word[0], word[1], word[2], word[3], word[4], word[5], *vector[0], *vector[1], *vector[2],
        *vector[3], *vector[4], *vector[5], *vector[6], *vector[7], stack);
    return true;
}

#else

bool variadic_call(void *function, const uintptr_t *named, size_t named_count, const char *format,
                   va_list list, int *result)
{
    (void)function, (void)named, (void)named_count, (void)format, (void)list, (void)result;
    return false;
}

#endif
