/* Repeats a call's registers and stack, from where va_start has found them. */
#include "config.h"

#include "preload/io/variadic.h"

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__)

#include <string.h>

#include "preload/unwind/readable.h"

/* Calls a function with these argument registers, and a copy of `size` bytes as its stack. That is
 * a multiple of 16. */
__attribute__((visibility("hidden"))) int variadic_repeat(void *function, const uintptr_t *words,
                                                          const char *vectors, const char *stack,
                                                          size_t size);

#define DEFINE_REPEAT(code)                                                                     \
    __asm__(".pushsection .text\n.p2align 4\n.globl variadic_repeat\n.hidden variadic_repeat\n" \
            ".type variadic_repeat, %function\nvariadic_repeat:\n.cfi_startproc\n" code         \
            ".cfi_endproc\n.size variadic_repeat, . - variadic_repeat\n.popsection")

#ifdef __x86_64__

#define WORD_REGISTERS 6

/* As the processor's ABI lays it out. */
struct argument_list {
    unsigned next_word, next_vector;
    const char *stack, *registers;
};
#define SAVED_WORDS(list) ((list).registers)
#define SAVED_VECTORS(list) ((list).registers + sizeof(uintptr_t) * WORD_REGISTERS)

/* clang-format off */
DEFINE_REPEAT(
    "push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n"
    "mov %rsp, %rbp\n .cfi_def_cfa_register %rbp\n"
    "jmp 2f\n"
    "1: push -8(%rcx, %r8)\n sub $8, %r8\n"
    "2: test %r8, %r8\n jnz 1b\n"
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups 16 * \\n(%rdx), %xmm\\n\n .endr\n"
    "mov %rdi, %r11\n mov (%rsi), %rdi\n mov 16(%rsi), %rdx\n mov 24(%rsi), %rcx\n"
    "mov 32(%rsi), %r8\n mov 40(%rsi), %r9\n mov 8(%rsi), %rsi\n"
    "mov $8, %eax\n call *%r11\n"
    "leave\n .cfi_def_cfa %rsp, 8\n ret\n");
/* clang-format on */

#else

#define WORD_REGISTERS 8

struct argument_list {
    const char *stack, *words_end, *vectors_end;
    int next_word, next_vector;
};
#define SAVED_WORDS(list) ((list).words_end - sizeof(uintptr_t) * WORD_REGISTERS)
#define SAVED_VECTORS(list) ((list).vectors_end - 128)

/* clang-format off */
DEFINE_REPEAT(
    "stp x29, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset 29, -16\n .cfi_offset 30, -8\n"
    "mov x29, sp\n .cfi_def_cfa_register 29\n"
    "add x3, x3, x4\n b 2f\n"
    "1: ldp x9, x10, [x3, -16]!\n stp x9, x10, [sp, -16]!\n sub x4, x4, 16\n"
    "2: cbnz x4, 1b\n"
    "ldp q0, q1, [x2]\n ldp q2, q3, [x2, 32]\n ldp q4, q5, [x2, 64]\n ldp q6, q7, [x2, 96]\n"
    "mov x9, x0\n ldp x2, x3, [x1, 16]\n ldp x4, x5, [x1, 32]\n ldp x6, x7, [x1, 48]\n"
    "ldp x0, x1, [x1]\n blr x9\n"
    "mov sp, x29\n ldp x29, x30, [sp], 16\n"
    ".cfi_def_cfa 31, 0\n .cfi_restore 29\n .cfi_restore 30\n ret\n");
/* clang-format on */

#endif

/* The most stack that the format's arguments can take, but no more than can be read. */
static size_t stack_size(const char *format, uintptr_t start)
{
    size_t count = 0;

    for (const char *at = format; at && *at; at++)
        count += *at == '%' || *at == '*';
    /* A format that numbers its arguments may skip some. */
    for (const char *at = format; at && (at = strchr(at, '$')); at++) {
        size_t position = 0, unit = 1;

        for (const char *digit = at;
             digit-- > format && *digit >= '0' && *digit <= '9' && unit <= 1000; unit *= 10)
            position += unit * (size_t)(*digit - '0');
        count = position > count ? position : count;
    }
    /* Each takes at most 16 bytes, and only one of 8 is followed by padding. */
    uintptr_t end = start + 16 * count;
    for (uintptr_t page = ((start - 1) >> PAGE_BITS) + 1; page << PAGE_BITS < end; page++)
        if (!page_is_readable(page))
            end = page << PAGE_BITS;
    return end - start;
}

bool variadic_call(void *function, const uintptr_t *named, size_t named_count, const char *format,
                   va_list list, int *result)
{
    struct argument_list from;
    uintptr_t words[WORD_REGISTERS];

#ifdef __x86_64__
    memcpy(&from, list, sizeof from);
#else
    memcpy(&from, &list, sizeof from);
#endif
    for (size_t i = 0; i < WORD_REGISTERS; i++)
        words[i] = i < named_count ? named[i] : ((const uintptr_t *)SAVED_WORDS(from))[i];
    *result = variadic_repeat(function, words, SAVED_VECTORS(from), from.stack,
                              stack_size(format, (uintptr_t)from.stack));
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
