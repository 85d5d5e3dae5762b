/* Spins with every register, and the red zone, holding a value that it then checks. */
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

int spin_with_state(volatile sig_atomic_t *flag);

#ifdef __x86_64__

#define EACH_GENERAL "rax, rbx, rcx, rdx, rbp, r8, r9, r10, r11, r12, r13, r14, r15"

struct state {
    uint64_t general[13], red_zone[16], flags;
    _Alignas(64) uint8_t vectors[4096]; /* as xsave has them, up to AVX-512 */
};

/* Loads the first, spins, and stores the second. */
void spin_between(volatile sig_atomic_t *flag, struct state *two);
__asm__(".text\n.globl spin_between\nspin_between:\n.cfi_startproc\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15\n"
        "push %\\r\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %\\r, 0\n.endr\n"
        "mov $0xe7, %eax\n xor %edx, %edx\n xrstor 256(%rsi)\n"
        ".set i, 0\n.rept 16\n mov 104+i(%rsi), %rax\n mov %rax, -128+i(%rsp)\n.set i, i+8\n.endr\n"
        ".set i, 0\n.irp r, " EACH_GENERAL "\n mov i(%rsi), %\\r\n.set i, i+8\n.endr\n"
        "lea 4352(%rsi), %rsi\n std\n"
        "1: cmpl $0, (%rdi)\n je 1b\n"
        ".set i, 0\n.irp r, " EACH_GENERAL "\n mov %\\r, i(%rsi)\n.set i, i+8\n.endr\n"
        ".set i, 0\n.rept 16\n mov -128+i(%rsp), %rax\n mov %rax, 104+i(%rsi)\n.set i, i+8\n.endr\n"
        "pushf\n popq 232(%rsi)\n cld\n"
        "mov $0xe7, %eax\n xor %edx, %edx\n xsave 256(%rsi)\n"
        ".irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n.cfi_adjust_cfa_offset -8\n.endr\n"
        "ret\n.cfi_endproc\n");

int spin_with_state(volatile sig_atomic_t *flag)
{
    enum { MXCSR = 24, XMM = 160, XMM_END = 416, HEADER = 512, EXTENDED = 576, DIRECTION = 0x400 };
    static struct state two[2];
    uint8_t *vectors = two[0].vectors;
    uint32_t low, high;

    __asm__ volatile("xsave %0" : "+m"(two[0].vectors) : "a"(0xe7), "d"(0));
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    for (size_t i = 0; i < sizeof two->vectors; i++)
        if ((i >= XMM && i < XMM_END) || i >= EXTENDED)
            vectors[i] = (uint8_t)(i * 7 + 1);
    for (size_t i = 0; i < offsetof(struct state, flags); i++)
        ((uint8_t *)two)[i] = (uint8_t)(i * 13 + 5);
    vectors[HEADER] = low & 0xe7;
    vectors[MXCSR + 1] |= 0x60; /* round toward zero */
    /* What the processor does not have stays equal; the rest must be stored anew. */
    two[1] = two[0];
    memset(two[1].general, 0, offsetof(struct state, flags));
    spin_between(flag, two);
    return two[1].flags & DIRECTION && !memcmp(two, two + 1, offsetof(struct state, flags)) &&
           !memcmp(vectors + MXCSR, two[1].vectors + MXCSR, 4) &&
           !memcmp(vectors + XMM, two[1].vectors + XMM, XMM_END - XMM) &&
           (two[1].vectors[HEADER] & ~1) == (vectors[HEADER] & ~1) &&
           !memcmp(vectors + EXTENDED, two[1].vectors + EXTENDED, sizeof two->vectors - EXTENDED);
}

#else

/* The compiler keeps these in registers that a call need not preserve. */
int spin_with_state(volatile sig_atomic_t *flag)
{
    uint64_t count = 0, triple = 0;
    double half = 0;

    for (; !*flag; count++, triple += 3, half += 0.5)
        __asm__("" : "+r"(count), "+r"(triple));
    return triple == 3 * count && half * 2 == (double)count;
}

#endif
